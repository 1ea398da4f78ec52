/* Follows what one process takes from the kernel and gives back, from its page faults and its
 * calls of mmap and the like.
 *
 * A page that it has gained lies in a block (blocks.h), or else in a *pool*: memory that an
 * allocator hands out in pieces. The first to touch a pool's page is seldom the one who keeps it,
 * so the ledger only says where pools grow, and watches.h finds out for whom. */
#pragma once

#include "source/memory/blocks.h"
#include "source/memory/observations.h"
#include "source/memory/pages.h"
#include "source/memory/scratch.h"

/* Where pools have grown since the last update. */
struct pv_frontier {
    pv_address edge; /* the first page that is still missing */
    size_t pages;
    double weight; /* those, as the ledger's clock counts them */
    double share;  /* of all growth, since its group began to grow */
};

/* All zeros is closed. */
struct pv_ledger {
    struct pv_pages pages;
    struct pv_blocks blocks;
    struct pv_observations observations;
    struct pv_scratch scratch;
    /* These two are no scratch if the program now ends. The first was counted as growth at the
     * peak. Nothing much has been taken since the second was given back. */
    struct pv_scratch scratch_of_peak, latest_scratch;
    double clock_at_scratch;
    pv_address program_break;

    /* The pages that pools have gained. Those that are taken again and again count for little. */
    double clock;
    PV_ARRAY(struct pv_frontier) frontiers;
};

/* Page faults must be reported from before this on. */
PV_MUST_CHECK struct pv_error *pv_ledger_open(struct pv_ledger *ledger, struct pv_process *process);
void pv_ledger_release(struct pv_ledger *ledger);

/* The events, in the order in which they happened. */
void pv_ledger_map(struct pv_ledger *ledger, struct pv_mapped_block block);
void pv_ledger_remap(struct pv_ledger *ledger, pv_address start, pv_address end,
                     struct pv_mapped_block block);
void pv_ledger_unmap(struct pv_ledger *ledger, pv_address start, pv_address end, int64_t time);
void pv_ledger_discard(struct pv_ledger *ledger, pv_address start, pv_address end, int64_t time);
void pv_ledger_set_break(struct pv_ledger *ledger, pv_address end, int64_t time);

/* After all events from before `known_until`. */
void pv_ledger_update(struct pv_ledger *ledger, int64_t known_until);

/* Those of the pages that lie in no block. */
struct pv_page_set pv_ledger_pooled(const struct pv_ledger *ledger,
                                    const struct pv_page_group *group, struct pv_page_set set);

/* How often the group has lately been given back, as a whole. */
double pv_ledger_turnover(const struct pv_page_group *group, int64_t now);

/* Notes that all that is held now has been counted as growth. */
void pv_ledger_mark_peak(struct pv_ledger *ledger);
