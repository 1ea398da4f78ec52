/* The targets that a sampler has at the moment. Its scope decides which come and go. */
#pragma once

#include "source/target.h"

/* All zeros is empty. Once it has had a target, it must not be moved. */
struct pv_process_table {
    struct pv_target_context context;
    PV_ARRAY(struct pv_target *) list; /* in the order of their coming */
    struct pv_map by_pid;
};

/* Takes a target that was made with the table's context, and whose pid is not in it. */
void pv_process_table_add(struct pv_process_table *table, struct pv_target *target);

/* Gives it back to the caller. */
void pv_process_table_remove(struct pv_process_table *table, const struct pv_target *target);

/* NULL if there is none. */
static inline struct pv_target *pv_process_table_find(const struct pv_process_table *table,
                                                      pid_t pid)
{
    return pv_map_pointer(&table->by_pid, (uint64_t)pid);
}

/* Frees its targets. Any others that have its context must have been freed. */
void pv_process_table_release(struct pv_process_table *table);
