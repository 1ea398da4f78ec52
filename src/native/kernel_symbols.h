/* Names addresses in the running kernel, from /proc/kallsyms. */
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
};

/* False if the kernel hides its addresses, as it does without CAP_SYSLOG. */
bool pv_kernel_symbols_read(struct pv_kernel_symbols *symbols);

/* The function at `address`, or NULL. */
const char *pv_kernel_symbols_find(const struct pv_kernel_symbols *symbols, uint64_t address);

void pv_kernel_symbols_release(struct pv_kernel_symbols *symbols);
