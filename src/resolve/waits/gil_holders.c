#include "resolve/waits/gil_holders.h"

#include "base/hash.h"

uint64_t pv_gil_holders_key(pid_t pid, pv_address gil)
{
    return gil ? gil ^ pv_hash_word((uint64_t)pid) : 0;
}

void pv_gil_holders_note_wait(struct pv_gil_holders *holders, uint64_t gil)
{
    pv_map_slot(&holders->waits, gil);
}

void pv_gil_holders_add(struct pv_gil_holders *holders, const struct pv_waiting_sample *waiting)
{
    if (waiting->unresolved)
        waiting->unresolved->references++;
    PV_PUSH(&holders->samples, *waiting);
}

void pv_gil_holders_mark(const struct pv_gil_holders *holders, int64_t time,
                         struct pv_waiting_sample *waiting)
{
    bool is_late = waiting->sample.time < time;
    if (waiting->gil &&
        pv_map_find(is_late ? &holders->earlier_waits : &holders->waits, waiting->gil))
        waiting->sample.state |= PV_SAMPLE_BLOCKS_OTHERS;
}

void pv_gil_holders_end_tick(struct pv_gil_holders *holders, int64_t time,
                             struct pv_backlog *backlog)
{
    PV_EACH (waiting, &holders->samples) {
        pv_gil_holders_mark(holders, time, waiting);
        pv_backlog_add(backlog, &waiting->sample, waiting->unresolved);
        pv_unresolved_drop(waiting->unresolved);
    }
    holders->samples.count = 0;
    struct pv_map spare = holders->earlier_waits;
    holders->earlier_waits = holders->waits;
    holders->waits = spare;
    pv_map_clear(&holders->waits);
}

void pv_gil_holders_release(struct pv_gil_holders *holders)
{
    PV_EACH (waiting, &holders->samples)
        pv_unresolved_drop(waiting->unresolved);
    PV_ARRAY_RELEASE(&holders->samples);
    pv_map_release(&holders->waits);
    pv_map_release(&holders->earlier_waits);
}
