/* The strings, mappings, functions and locations of a pprof message that is being written.
 *
 * A message's fields may come in any order. So each of these is written to `out` when it is first
 * needed, and only its id is kept. */
#pragma once

#include <stdio.h>

#include "base/text.h"
#include "profile/view/view.h"

struct pv_pprof_tables {
    FILE *out;
    const struct pv_profile *profile;
    const struct pv_view *view;
    struct pv_intern strings, mappings, functions, locations;
    uint32_t *location_ids; /* by frame; 0 until it is written */
    struct pv_text entry;
};

void pv_pprof_tables_init(struct pv_pprof_tables *tables, FILE *out,
                          const struct pv_profile *profile, const struct pv_view *view);
void pv_pprof_tables_release(struct pv_pprof_tables *tables);

/* The string's index. */
uint32_t pv_pprof_tables_string(struct pv_pprof_tables *tables, const char *string);

/* Appends the list of the stack's locations to a sample. */
void pv_pprof_tables_put_stack(struct pv_pprof_tables *tables, pv_stack_id stack,
                               struct pv_text *sample);
