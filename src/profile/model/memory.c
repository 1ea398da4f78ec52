#include "profile/model/memory.h"

void pv_interim_clear(struct pv_interim_table *table, size_t index)
{
    if (index >= table->list.count || !table->list.items[index].samples.count)
        return;
    struct pv_interim_growth *growth = &table->list.items[index];
    table->sample_count -= growth->samples.count;
    PV_ARRAY_RELEASE(&growth->samples);
    growth->edition++;
}

bool pv_interim_add(struct pv_interim_table *table, size_t index, const struct pv_sample *sample)
{
    if (table->sample_count >= PV_MOST_INTERIM_SAMPLES)
        return false;
    while (table->list.count <= index)
        PV_PUSH(&table->list, (struct pv_interim_growth){0});
    PV_PUSH(&table->list.items[index].samples, *sample);
    table->list.items[index].edition++;
    table->sample_count++;
    return true;
}

void pv_interim_table_release(struct pv_interim_table *table)
{
    PV_EACH (growth, &table->list)
        PV_ARRAY_RELEASE(&growth->samples);
    PV_ARRAY_RELEASE(&table->list);
    table->sample_count = 0;
}
