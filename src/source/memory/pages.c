#include "source/memory/pages.h"

#include <errno.h>
#include <fcntl.h>

#include "base/alloc.h"
#include "base/watched/watched.h"
#include "target/hang.h"
#include "target/memory/mappings.h"

enum {
    GROUP_LIMIT = 1 << 18, /* 512 GB of small pages, in 80 MB */
    /* A look takes some microseconds. These bound a step, and the first reading of a process. */
    LOOK_LIMIT = 4096,
    SURVEY_LIMIT = 1 << 17,
};

/* Bits of an entry of pagemap. */
#define IS_PRESENT (UINT64_C(1) << 63)
#define IS_SWAPPED (UINT64_C(1) << 62)
#define IS_OF_FILE (UINT64_C(1) << 61)
#define IS_EXCLUSIVE (UINT64_C(1) << 56)

static uint64_t group_size(const struct pv_pages *pages)
{
    return pages->page_size * PV_GROUP_PAGES;
}

static pv_address group_start(const struct pv_pages *pages, pv_address address)
{
    return address & ~(group_size(pages) - 1);
}

static bool has(const struct pv_page_set *set, size_t page)
{
    return set->words[page / 64] >> page % 64 & 1;
}

static void put(struct pv_page_set *set, size_t page, bool is_in)
{
    set->words[page / 64] |= (uint64_t)is_in << page % 64;
}

static bool read_entries(const struct pv_pages *pages, pv_address start, uint64_t *entries,
                         size_t count)
{
    size_t size = count * sizeof(*entries);
    off_t offset = (off_t)(start / pages->page_size * sizeof(*entries));
    return pv_watched_pread(pages->hang_key, pages->pagemap, entries, size, offset) ==
           (ssize_t)size;
}

struct pv_page_group *pv_pages_find(const struct pv_pages *pages, pv_address address)
{
    return pv_map_pointer(&pages->groups, group_start(pages, address));
}

/* NULL past the limit. */
static struct pv_page_group *find_or_add(struct pv_pages *pages, pv_address start)
{
    struct pv_page_group *group = pv_pages_find(pages, start);
    if (group || pages->groups.count >= GROUP_LIMIT)
        return group;
    group = PV_NEW(struct pv_page_group);
    *group = (struct pv_page_group){.start = start, .end = start + group_size(pages)};
    pv_map_set_pointer(&pages->groups, start, group);
    return group;
}

static void survey_group(struct pv_pages *pages, pv_address start)
{
    uint64_t entries[PV_GROUP_PAGES];
    struct pv_page_set present = {0};
    if (pv_pages_find(pages, start) || !read_entries(pages, start, entries, PV_GROUP_PAGES))
        return;
    for (size_t i = 0; i < PV_GROUP_PAGES; i++)
        put(&present, i, entries[i] & (IS_PRESENT | IS_SWAPPED) && !(entries[i] & IS_OF_FILE));
    struct pv_page_group *group = pv_page_set_count(present) ? find_or_add(pages, start) : NULL;
    if (group)
        group->present = present;
}

struct pv_error *pv_pages_open(struct pv_pages *pages, struct pv_process *process)
{
    PV_AUTO(pv_mappings) mappings = {0};
    PV_TRY(pv_mappings_read(&mappings, process));
    int pagemap = pv_process_open_entry(process, "pagemap", O_RDONLY);
    if (pagemap < 0)
        return pv_error_errno(errno, "cannot read /proc/%d/pagemap", process->pid);
    *pages = (struct pv_pages){true, pagemap, pv_hang_key(process->reader, PV_HANG_MEMORY),
                               .page_size = pv_kernel_page_size()};
    uint64_t left = SURVEY_LIMIT;
    PV_EACH (mapping, &mappings.list) {
        uint64_t count = (mapping->end - mapping->start) / group_size(pages) + 1;
        /* One that is so large is mostly empty, as a sanitizer's is. */
        if (!mapping->writable || count > left)
            continue;
        left -= count;
        for (pv_address start = group_start(pages, mapping->start); start < mapping->end;
             start += group_size(pages))
            survey_group(pages, start);
    }
    return NULL;
}

static struct pv_page_group *next_group(const struct pv_pages *pages, size_t *position)
{
    const struct pv_map_entry *entry = pv_map_next(&pages->groups, position);
    return entry ? (struct pv_page_group *)(uintptr_t)entry->value : NULL;
}

void pv_pages_release(struct pv_pages *pages)
{
    if (pages->is_open)
        close(pages->pagemap);
    size_t position = 0;
    for (struct pv_page_group *group; (group = next_group(pages, &position));)
        free(group);
    pv_map_release(&pages->groups);
    PV_ARRAY_RELEASE(&pages->touched);
    pages->is_open = false;
}

struct pv_page_set pv_page_set_of(const struct pv_page_group *group, pv_address start,
                                  pv_address end)
{
    struct pv_page_set set = {0};
    if (end <= group->start || start >= group->end)
        return set;
    uint64_t page_size = (group->end - group->start) / PV_GROUP_PAGES;
    size_t first = (PV_MAX(start, group->start) - group->start + page_size - 1) / page_size;
    size_t last = (PV_MIN(end, group->end) - group->start + page_size - 1) / page_size;
    for (size_t page = first; page < last; page += 64 - page % 64) {
        size_t count = PV_MIN(last - page, 64 - page % 64);
        set.words[page / 64] = UINT64_MAX >> (64 - count) << page % 64;
    }
    return set;
}

void pv_pages_each(const struct pv_pages *pages, pv_address start, pv_address end,
                   pv_group_visitor *visit, void *context)
{
    if (end <= start)
        return;
    if ((end - start) / group_size(pages) > pages->groups.count) {
        size_t position = 0;
        for (struct pv_page_group *group; (group = next_group(pages, &position));)
            if (group->end > start && group->start < end)
                visit(context, group, pv_page_set_of(group, start, end));
        return;
    }
    pv_address first = group_start(pages, start);
    for (uint64_t i = 0; i <= (end - 1 - first) / group_size(pages); i++) {
        struct pv_page_group *group = pv_pages_find(pages, first + i * group_size(pages));
        if (group)
            visit(context, group, pv_page_set_of(group, start, end));
    }
}

void pv_pages_touch(struct pv_pages *pages, pv_address start, pv_address end, int64_t time)
{
    pv_address first = group_start(pages, start);
    for (uint64_t i = 0; start < end && i <= (end - 1 - first) / group_size(pages); i++) {
        struct pv_page_group *group = find_or_add(pages, first + i * group_size(pages));
        if (!group)
            return;
        if (!group->touched_until)
            PV_PUSH(&pages->touched, group);
        group->touched_until = PV_MAX(group->touched_until, time);
    }
}

/* A page that is not the process's alone is the kernel's page of zeros, unless it was there before
 * a fork. */
static void look_at(const struct pv_pages *pages, struct pv_page_group *group,
                    pv_change_visitor *visit, void *context)
{
    uint64_t entries[PV_GROUP_PAGES];
    if (!read_entries(pages, group->start, entries, PV_GROUP_PAGES))
        return;
    struct pv_page_set present = {0};
    for (size_t i = 0; i < PV_GROUP_PAGES; i++)
        put(&present, i,
            entries[i] & (IS_PRESENT | IS_SWAPPED) &&
                (group->has_shared || !(entries[i] & IS_OF_FILE)) &&
                (entries[i] & IS_EXCLUSIVE || has(&group->present, i)));
    struct pv_page_set fresh = pv_page_set_without(present, group->present);
    struct pv_page_set gone = pv_page_set_without(group->gained, present);
    group->gained =
        pv_page_set_without(present, pv_page_set_without(group->present, group->gained));
    group->present = present;
    visit(context, group, fresh, gone);
}

static int highest_first(const void *left, const void *right)
{
    const struct pv_page_group *const *a = left, *const *b = right;
    return PV_COMPARE((*b)->start, (*a)->start);
}

void pv_pages_look(struct pv_pages *pages, int64_t known_until, pv_change_visitor *visit,
                   void *context)
{
    size_t kept = 0;
    PV_SORT(&pages->touched, highest_first);
    for (size_t i = 0; i < pages->touched.count; i++) {
        struct pv_page_group *group = pages->touched.items[i];
        if (i < LOOK_LIMIT)
            look_at(pages, group, visit, context);
        if (i >= LOOK_LIMIT || group->touched_until >= known_until) {
            pages->touched.items[kept++] = group;
            continue;
        }
        group->touched_until = 0;
        /* A program can move through addresses without end. */
        if (!pv_page_set_count(group->present) && pages->groups.count > GROUP_LIMIT / 16) {
            pv_map_remove(&pages->groups, group->start);
            free(group);
        }
    }
    pages->touched.count = kept;
}

bool pv_pages_is_gained(const struct pv_pages *pages, pv_address address)
{
    const struct pv_page_group *group = pv_pages_find(pages, address);
    return group && has(&group->gained, (address - group->start) / pages->page_size);
}

pv_address pv_pages_edge(const struct pv_pages *pages, const struct pv_page_group *group,
                         struct pv_page_set fresh)
{
    const struct pv_page_group *above = pv_pages_find(pages, group->end);
    bool is_followed = above && has(&above->present, 0);
    for (size_t page = PV_GROUP_PAGES; page-- > 0; is_followed = has(&group->present, page))
        if (has(&fresh, page) && !is_followed)
            return group->start + (page + 1) * pages->page_size;
    return 0;
}

size_t pv_pages_count_missing(const struct pv_pages *pages, pv_address start, size_t most)
{
    uint64_t entries[PV_GROUP_PAGES];
    size_t count = 0;
    for (size_t batch; (batch = PV_MIN(most - count, PV_COUNT(entries))) &&
                       read_entries(pages, start + count * pages->page_size, entries, batch);)
        for (size_t i = 0; i < batch; i++, count++)
            if (entries[i] & (IS_PRESENT | IS_SWAPPED))
                return count;
    return count;
}
