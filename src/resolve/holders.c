#include "resolve/holders.h"

#include "base/hash.h"

uint64_t pv_holders_key(pid_t pid, pv_address gil)
{
    return gil ? gil ^ pv_hash_word((uint64_t)pid) : 0;
}

void pv_holders_note_wait(struct pv_holders *holders, uint64_t gil)
{
    pv_map_slot(&holders->waits, gil);
}

void pv_holders_add(struct pv_holders *holders, const struct pv_sample *sample,
                    struct pv_draft *draft, uint64_t gil)
{
    if (draft)
        draft->references++;
    PV_PUSH(&holders->samples, (struct pv_held_sample){{*sample, draft}, gil});
}

void pv_holders_end_tick(struct pv_holders *holders, int64_t time, struct pv_backlog *backlog)
{
    PV_EACH (held, &holders->samples) {
        struct pv_sample *sample = &held->waiting.sample;
        const struct pv_map *waits =
            sample->time < time ? &holders->earlier_waits : &holders->waits;
        if (held->gil && pv_map_find(waits, held->gil))
            sample->state |= PV_SAMPLE_BLOCKS_OTHERS;
        pv_backlog_add(backlog, sample, held->waiting.draft);
        pv_draft_drop(held->waiting.draft);
    }
    holders->samples.count = 0;
    struct pv_map spare = holders->earlier_waits;
    holders->earlier_waits = holders->waits;
    holders->waits = spare;
    pv_map_clear(&holders->waits);
}

void pv_holders_release(struct pv_holders *holders)
{
    PV_EACH (held, &holders->samples)
        pv_draft_drop(held->waiting.draft);
    PV_ARRAY_RELEASE(&holders->samples);
    pv_map_release(&holders->waits);
    pv_map_release(&holders->earlier_waits);
}
