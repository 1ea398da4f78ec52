/* Knows which anonymous pages of a process are in memory, and which of those it has gained since it
 * was first looked at. It reads /proc/PID/pagemap, and only for the groups of pages that it is told
 * have been touched. So a huge page counts in full, and what is only reserved does not. */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "target/process.h"

enum {
    PV_GROUP_PAGES = 512
};

/* Some of the pages of one group. */
struct pv_page_set {
    uint64_t words[PV_GROUP_PAGES / 64];
};

struct pv_page_group {
    pv_address start, end;
    struct pv_page_set present, gained;
    int64_t touched_until; /* it may change until then without further word; or 0 */
    bool has_shared;       /* anonymous memory that the kernel lists as a file's */

    /* For ledger.h. */
    struct pv_page_set at_peak;
    int64_t first_gain, last_gain, last_release;
    double clock_at_first_gain;
    double turnover;
};

/* All zeros is closed. */
struct pv_pages {
    bool is_open;
    int pagemap;
    uint64_t hang_key;
    uint64_t page_size;
    struct pv_map groups; /* by their start */
    PV_ARRAY(struct pv_page_group *) touched;
};

/* Notes the pages that it has now. Fails if the process has ended or may not be read. */
PV_MUST_CHECK struct pv_error *pv_pages_open(struct pv_pages *pages, struct pv_process *process);
void pv_pages_release(struct pv_pages *pages);

/* NULL if nothing is known of that group. */
struct pv_page_group *pv_pages_find(const struct pv_pages *pages, pv_address address);

/* Visits the known groups that overlap the range. `visit` may not add or remove one. */
typedef void pv_group_visitor(void *context, struct pv_page_group *group, struct pv_page_set range);
void pv_pages_each(const struct pv_pages *pages, pv_address start, pv_address end,
                   pv_group_visitor *visit, void *context);

/* Has the groups of the range looked at until `time` has passed. */
void pv_pages_touch(struct pv_pages *pages, pv_address start, pv_address end, int64_t time);

/* Looks at the touched groups, highest first, and tells `visit` what each has gained and which
 * gains it has lost. All touches before `known_until` have been reported. */
typedef void pv_change_visitor(void *context, struct pv_page_group *group, struct pv_page_set fresh,
                               struct pv_page_set gone);
void pv_pages_look(struct pv_pages *pages, int64_t known_until, pv_change_visitor *visit,
                   void *context);

bool pv_pages_is_gained(const struct pv_pages *pages, pv_address address);

/* The first page after the highest of `fresh` that is followed by a missing one; or 0. */
pv_address pv_pages_edge(const struct pv_pages *pages, const struct pv_page_group *group,
                         struct pv_page_set fresh);

/* How many pages in a row from `start` are missing at this moment, up to `most`. */
size_t pv_pages_count_missing(const struct pv_pages *pages, pv_address start, size_t most);

/* The group's pages within the range. */
struct pv_page_set pv_page_set_of(const struct pv_page_group *group, pv_address start,
                                  pv_address end);

static inline struct pv_page_set pv_page_set_both(struct pv_page_set a, struct pv_page_set b)
{
    for (size_t i = 0; i < PV_COUNT(a.words); i++)
        a.words[i] &= b.words[i];
    return a;
}

static inline struct pv_page_set pv_page_set_without(struct pv_page_set a, struct pv_page_set b)
{
    for (size_t i = 0; i < PV_COUNT(a.words); i++)
        a.words[i] &= ~b.words[i];
    return a;
}

static inline unsigned pv_page_set_count(struct pv_page_set set)
{
    unsigned count = 0;
    for (size_t i = 0; i < PV_COUNT(set.words); i++)
        count += (unsigned)__builtin_popcountll(set.words[i]);
    return count;
}
