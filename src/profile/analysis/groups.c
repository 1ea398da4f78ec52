#include "profile/analysis/groups.h"

#include "base/alloc.h"

enum {
    RANGE_LIMIT = 12 /* about a line of them */
};

struct pids {
    PV_ARRAY(int32_t) list;
};

static int32_t pid_of(const struct pv_profile *profile, const struct pv_timeline_row *sample)
{
    return profile->processes.items[profile->threads.items[sample->thread].process].pid;
}

/* A dump has one moment, so a copy's time is free to hold its place. */
static int compare_samples(const void *left, const void *right)
{
    const struct pv_timeline_row *a = left, *b = right;
    return PV_COMPARE(a->stack, b->stack) ?: PV_COMPARE(a->time, b->time);
}

static int compare_groups(const void *left, const void *right)
{
    const struct pv_group *a = left, *b = right;
    return PV_COMPARE(b->count, a->count) ?: PV_COMPARE(a->samples->time, b->samples->time);
}

static int compare_pids(const void *left, const void *right)
{
    return PV_COMPARE(*(const int32_t *)left, *(const int32_t *)right);
}

void pv_groups_init(struct pv_groups *groups, const struct pv_profile *profile)
{
    size_t count = profile->timeline.count;
    *groups =
        (struct pv_groups){profile, .samples = pv_alloc(count, sizeof(struct pv_timeline_row))};
    for (size_t i = 0; i < count; i++) {
        groups->samples[i] = profile->timeline.items[i];
        groups->samples[i].time = (int64_t)i;
        int32_t pid = pid_of(profile, &groups->samples[i]);
        if (i == 0 || pid != groups->pids.items[groups->pids.count - 1])
            PV_PUSH(&groups->pids, pid);
    }
    PV_SORT(&groups->pids, compare_pids);
    pv_array_sort(groups->samples, count, sizeof(struct pv_timeline_row), compare_samples);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && groups->samples[end].stack == groups->samples[first].stack)
            end++;
        PV_PUSH(&groups->list, (struct pv_group){&groups->samples[first], end - first});
    }
    PV_SORT(&groups->list, compare_groups);
}

void pv_groups_release(struct pv_groups *groups)
{
    PV_ARRAY_RELEASE(&groups->list);
    PV_ARRAY_RELEASE(&groups->pids);
    free(groups->samples);
}

static void put_ranges(const struct pids *pids, struct pv_text *text)
{
    const int32_t *items = pids->list.items;
    size_t first = 0, count = pids->list.count;
    for (size_t ranges = 0, end = 0; first < count && ranges < RANGE_LIMIT; ranges++, first = end) {
        for (end = first + 1; end < count && items[end] == items[end - 1] + 1;)
            end++;
        pv_text_printf(text, "%s%d", first ? ", " : " ", items[first]);
        if (end - first > 1)
            pv_text_printf(text, "-%d", items[end - 1]);
    }
    if (first < count)
        pv_text_printf(text, " and %zu more", count - first);
}

void pv_groups_describe(const struct pv_groups *groups, const struct pv_group *group,
                        struct pv_text *text)
{
    pv_text_printf(text, "%zu thread%s", group->count, group->count == 1 ? "" : "s");
    if (groups->pids.count == 1)
        return;
    PV_AUTO(pv_map) is_member = {0};
    for (size_t i = 0; i < group->count; i++)
        pv_map_slot(&is_member, (uint64_t)pid_of(groups->profile, &group->samples[i]));
    PV_AUTO_ARRAY struct pids with = {0}, without = {0};
    PV_EACH (pid, &groups->pids) {
        struct pids *side = pv_map_find(&is_member, (uint64_t)*pid) ? &with : &without;
        PV_PUSH(&side->list, *pid);
    }
    bool is_most = without.list.count < with.list.count;
    if (is_most)
        pv_text_printf(text, " in every process%s", without.list.count ? " but" : "");
    else
        pv_text_printf(text, " in process%s", with.list.count == 1 ? "" : "es");
    put_ranges(is_most ? &without : &with, text);
}
