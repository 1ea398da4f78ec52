#include "sampler/process_table.h"

#include <string.h>

void pv_process_table_add(struct pv_process_table *table, struct pv_target *target)
{
    pv_map_set_pointer(&table->by_pid, (uint64_t)target->process->pid, target);
    PV_PUSH(&table->list, target);
}

/* From the end, as the young die first. */
void pv_process_table_remove(struct pv_process_table *table, const struct pv_target *target)
{
    struct pv_target **targets = table->list.items;
    size_t index = --table->list.count;
    while (targets[index] != target)
        index--;
    memmove(&targets[index], &targets[index + 1],
            (table->list.count - index) * sizeof(struct pv_target *));
    pv_map_remove(&table->by_pid, (uint64_t)target->process->pid);
}

void pv_process_table_release(struct pv_process_table *table)
{
    PV_EACH (target, &table->list)
        pv_target_free(*target);
    PV_ARRAY_RELEASE(&table->list);
    pv_map_release(&table->by_pid);
    pv_target_context_release(&table->context);
}
