#include "profile/model/timeline.h"

void pv_timeline_set(struct pv_timeline *timeline, struct pv_timeline_row *row,
                     const struct pv_sample *sample)
{
    *row = (struct pv_timeline_row){
        sample->time,       sample->thread, sample->stack, sample->state, (uint8_t)sample->category,
        sample->continuity, row->extra};
    if (row->extra)
        timeline->extras.items[row->extra - 1] = *sample;
}

void pv_timeline_add(struct pv_timeline *timeline, const struct pv_sample *sample)
{
    if (timeline->count == 0)
        timeline->extras.count = 0;
    struct pv_timeline_row row = {0};
    if (sample->weight != 1 || sample->labels || sample->link || sample->waits || sample->request ||
        sample->value_count) {
        PV_RESERVE(&timeline->extras, timeline->extras.count + 1);
        row.extra = (uint32_t)++timeline->extras.count;
    }
    pv_timeline_set(timeline, &row, sample);
    PV_PUSH(timeline, row);
}

struct pv_sample pv_timeline_get(const struct pv_timeline *timeline,
                                 const struct pv_timeline_row *row)
{
    static const struct pv_sample plain = {.weight = 1};
    struct pv_sample sample = *(row->extra ? &timeline->extras.items[row->extra - 1] : &plain);
    sample.time = row->time;
    sample.thread = row->thread;
    sample.stack = row->stack;
    sample.state = row->state;
    sample.category = row->category;
    sample.continuity = row->continuity;
    return sample;
}

void pv_timeline_release(struct pv_timeline *timeline)
{
    PV_ARRAY_RELEASE(timeline);
    PV_ARRAY_RELEASE(&timeline->extras);
}
