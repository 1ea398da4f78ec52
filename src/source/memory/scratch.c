#include "source/memory/scratch.h"

#include <math.h>

#include "base/clock.h"

enum {
    /* Stretches of time grow with the run, so that a day has some 500. */
    STRETCHES_A_DOUBLING = 32,
    SHARE_LIMIT = 1 << 17,
};

void pv_scratch_add(struct pv_scratch *scratch, pv_taker taker, int64_t time, double bytes)
{
    double seconds = (double)PV_MAX(time - scratch->start, 0) / PV_SECOND;
    uint64_t stretch = (uint64_t)(STRETCHES_A_DOUBLING * log2(1 + seconds));
    if (scratch->shares.list.count >= SHARE_LIMIT &&
        !pv_map_find(&scratch->indexes, pv_hash_pair(taker, stretch)))
        taker = 0;
    uint64_t *index = pv_map_slot(&scratch->indexes, pv_hash_pair(taker, stretch));
    if (!*index) {
        PV_PUSH(&scratch->shares.list, (struct pv_memory_share){.taker = taker, .time = time});
        *index = scratch->shares.list.count;
    }
    scratch->shares.list.items[*index - 1].scratch += bytes;
}

void pv_scratch_take_over(struct pv_scratch *whole, struct pv_scratch *part)
{
    PV_EACH (share, &part->shares.list)
        pv_scratch_add(whole, share->taker, share->time, share->scratch);
    pv_scratch_release(part);
}

void pv_scratch_release(struct pv_scratch *scratch)
{
    PV_ARRAY_RELEASE(&scratch->shares.list);
    pv_map_release(&scratch->indexes);
}
