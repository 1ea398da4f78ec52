/* Finds the parts of a pprof message, which may come in any order and refer to each other by id.
 * The strings that are asked for are added to a profile. */
#pragma once

#include "base/error.h"
#include "format/pprof/protobuf.h"
#include "format/pprof/schema.h"

struct pv_pprof_table {
    PV_ARRAY(struct pv_cursor) entries;
    struct pv_map places; /* by id; empty while each id is the entry's place + 1 */
};

/* All zeros can be released. */
struct pv_pprof_index {
    struct pv_profile *profile;
    struct pv_cursor message;
    uint64_t numbers[PV_PPROF_DEFAULT_TYPE + 1]; /* the message's own, by field */
    struct pv_cursor period_type;
    PV_ARRAY(struct pv_cursor) types, strings;
    struct pv_pprof_table mappings, locations, functions;
    PV_ARRAY(uint64_t) comments;
    pv_string_id *string_ids; /* by index; 0 until it is asked for */
    uint64_t allowance;
};

/* The message's bytes must stay in place. */
PV_MUST_CHECK struct pv_error *pv_pprof_index_init(struct pv_pprof_index *index,
                                                   struct pv_cursor message,
                                                   struct pv_profile *profile);
void pv_pprof_index_release(struct pv_pprof_index *index);

/* These two fail if there is none such. `what` names the table's entries. */
PV_MUST_CHECK struct pv_error *pv_pprof_index_string(struct pv_pprof_index *index, uint64_t number,
                                                     pv_string_id *id);
PV_MUST_CHECK struct pv_error *pv_pprof_index_find(const struct pv_pprof_table *table,
                                                   const char *what, uint64_t id, size_t *place);

/* A few bytes can name a long text or many inlined frames, again and again. Whoever expands such a
 * reference spends its size, which fails once the sum is out of proportion to the message. */
PV_MUST_CHECK struct pv_error *pv_pprof_index_spend(struct pv_pprof_index *index, uint64_t size);

/* "its pprof data is damaged: " and the cause. */
PV_FAILURE PV_PRINTF(1, 2) struct pv_error *pv_pprof_damage(const char *format, ...);
