/* Symbolizes addresses in the running kernel, from one reading of /proc/kallsyms. */
#pragma once

#include <stdbool.h>

#include "base/text.h"

struct pv_kernel_symbol {
    uint64_t address;
    size_t name; /* an offset in `names` */
};

/* All zeros is empty. */
struct pv_kernel_symbols {
    PV_ARRAY(struct pv_kernel_symbol) list; /* in order of address */
    struct pv_text names;
    PV_ARRAY(const char *) stack; /* the last result */
};

/* The first is false if the kernel hides its addresses, as it does without CAP_SYSLOG. The second
 * prints a note in that case. */
bool pv_kernel_symbols_read(struct pv_kernel_symbols *symbols);
void pv_kernel_symbols_read_or_note(struct pv_kernel_symbols *symbols);

/* The function at `address`, or NULL. */
const char *pv_kernel_symbols_find(const struct pv_kernel_symbols *symbols, uint64_t address);

/* The same for a stack, leaf first; one NULL if it is empty. Valid until the next call. */
const char *const *pv_kernel_symbols_name_stack(struct pv_kernel_symbols *symbols,
                                                const uint64_t *addresses, size_t count);

void pv_kernel_symbols_release(struct pv_kernel_symbols *symbols);
