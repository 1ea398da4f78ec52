/* The blocks of memory that have a mapping of their own, as malloc gives to large ones. The stack
 * that mapped such a block is its owner, so nothing about it is an estimate. */
#pragma once

#include "source/memory/report.h"

struct pv_mapped_block {
    pv_address start, end;
    pv_taker taker;
    int64_t time;
    uint64_t inherited; /* bytes that it had before the first look, and has moved since */
    bool is_shared;
    bool is_at_peak; /* it was counted in the last estimate of the peak */
};

/* How a taker has held blocks over time. */
struct pv_block_habit {
    uint64_t count;        /* that it has now, */
    int64_t since;         /* and since when it has had any */
    uint64_t spells;       /* how often it has given back all, */
    int64_t longest_spell; /* and the longest time before it did */
};

/* All zeros is empty. */
struct pv_blocks {
    PV_ARRAY(struct pv_mapped_block)
    list; /* highest first, as new mappings are mostly the lowest */
    PV_ARRAY(struct pv_block_habit) habits;
    struct pv_map habit_indexes; /* by taker: 1 + an index */
};

/* Its range must be free. Past a limit, it is left out. */
void pv_blocks_add(struct pv_blocks *blocks, struct pv_mapped_block block);

/* Cuts the range out of every block. Each piece goes to `take`; if that is NULL, the memory is only
 * being moved. */
typedef void pv_block_visitor(void *context, const struct pv_mapped_block *piece);
void pv_blocks_remove(struct pv_blocks *blocks, pv_address start, pv_address end, int64_t time,
                      pv_block_visitor *take, void *context);

/* Gives the first of the `*count` blocks that overlap the range. */
struct pv_mapped_block *pv_blocks_within(const struct pv_blocks *blocks, pv_address start,
                                         pv_address end, size_t *count);

static inline const struct pv_mapped_block *pv_blocks_find(const struct pv_blocks *blocks,
                                                           pv_address address)
{
    size_t count;
    const struct pv_mapped_block *block = pv_blocks_within(blocks, address, address + 1, &count);
    return count ? block : NULL;
}

/* Whether its taker has often given back all its blocks, and can be expected to again. */
bool pv_blocks_is_passing(const struct pv_blocks *blocks, const struct pv_mapped_block *block,
                          int64_t now);

void pv_blocks_release(struct pv_blocks *blocks);
