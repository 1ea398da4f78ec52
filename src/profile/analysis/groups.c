#include "profile/analysis/groups.h"

#include "base/alloc.h"
#include "profile/view/number_set.h"
#include "profile/view/process_name.h"

/* Each is about a line of them. */
enum {
    RANGE_LIMIT = 12,
    NAMED_LIMIT = 4,
};

struct processes {
    PV_ARRAY(const struct pv_profile_process *) list;
};

static pv_process_id process_of(const struct pv_profile *profile,
                                const struct pv_timeline_row *sample)
{
    return profile->threads.items[sample->thread].process;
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
    const struct pv_profile_process *const *a = left, *const *b = right;
    return PV_COMPARE((*a)->pid, (*b)->pid);
}

static int compare_ranks(const void *left, const void *right)
{
    const struct pv_profile_process *const *a = left, *const *b = right;
    return PV_COMPARE((*a)->placement.rank, (*b)->placement.rank);
}

void pv_groups_init(struct pv_groups *groups, const struct pv_profile *profile)
{
    size_t count = profile->timeline.count;
    *groups =
        (struct pv_groups){profile, .samples = pv_alloc(count, sizeof(struct pv_timeline_row))};
    for (size_t i = 0; i < count; i++) {
        groups->samples[i] = profile->timeline.items[i];
        groups->samples[i].time = (int64_t)i;
        pv_process_id process = process_of(profile, &groups->samples[i]);
        if (i == 0 || process != groups->processes.items[groups->processes.count - 1])
            PV_PUSH(&groups->processes, process);
        groups->has_ranks |= profile->processes.items[process].placement.has_rank;
    }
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
    PV_ARRAY_RELEASE(&groups->processes);
    free(groups->samples);
}

static void put_ranks(struct processes *processes, struct pv_text *text)
{
    PV_AUTO(pv_number_set) ranks = {0};
    PV_SORT(&processes->list, compare_ranks);
    PV_EACH (process, &processes->list)
        pv_number_set_add(&ranks, (*process)->placement.rank, (*process)->placement.rank);
    pv_number_set_describe_ranks(&ranks, text);
}

static void put_pids(struct processes *processes, struct pv_text *text)
{
    PV_AUTO(pv_number_set) pids = {0};
    PV_SORT(&processes->list, compare_pids);
    PV_EACH (process, &processes->list)
        pv_number_set_add(&pids, (*process)->pid, (*process)->pid);
    pv_number_set_describe(&pids, ", ", RANGE_LIMIT, text);
}

static void put_whereabouts(const struct pv_profile *profile, const struct processes *processes,
                            struct pv_text *text)
{
    size_t named = PV_MIN(processes->list.count, (size_t)NAMED_LIMIT);
    for (size_t i = 0; i < named; i++) {
        pv_text_printf(text, "%s%d", i ? ", " : "", processes->list.items[i]->pid);
        pv_process_add_whereabouts(profile, processes->list.items[i], text);
    }
    if (named < processes->list.count)
        pv_text_printf(text, " and %zu more", processes->list.count - named);
}

/* Replaces the group's processes by all the others. Both lists are in the order of the dump. */
static void invert(const struct pv_groups *groups, struct processes *members)
{
    PV_AUTO_ARRAY struct processes others = {0};
    size_t next = 0;
    PV_EACH (id, &groups->processes) {
        const struct pv_profile_process *process = &groups->profile->processes.items[*id];
        if (next < members->list.count && members->list.items[next] == process)
            next++;
        else
            PV_PUSH(&others.list, process);
    }
    PV_SWAP(*members, others);
}

static void put_processes(const struct pv_groups *groups, struct processes *members,
                          const struct pv_view *view, struct pv_text *text)
{
    if (!groups->has_ranks && members->list.count > groups->processes.count / 2) {
        invert(groups, members);
        pv_text_printf(text, "every process%s", members->list.count ? " but " : "");
    } else {
        pv_text_printf(text, "process%s ", members->list.count == 1 ? "" : "es");
    }
    if (view->is_merged)
        put_whereabouts(groups->profile, members, text);
    else
        put_pids(members, text);
}

void pv_groups_describe(const struct pv_groups *groups, const struct pv_group *group,
                        const struct pv_view *view, struct pv_text *text)
{
    pv_text_printf(text, "%zu thread%s", group->count, group->count == 1 ? "" : "s");
    if (groups->processes.count == 1 && !groups->has_ranks)
        return;
    PV_AUTO_ARRAY struct processes ranked = {0}, others = {0};
    for (size_t i = 0; i < group->count; i++) {
        pv_process_id id = process_of(groups->profile, &group->samples[i]);
        const struct pv_profile_process *process = &groups->profile->processes.items[id];
        struct processes *side = process->placement.has_rank ? &ranked : &others;
        if (i == 0 || id != process_of(groups->profile, &group->samples[i - 1]))
            PV_PUSH(&side->list, process);
    }
    pv_text_add(text, " in ");
    if (ranked.list.count)
        put_ranks(&ranked, text);
    if (ranked.list.count && others.list.count)
        pv_text_add(text, " and in ");
    if (others.list.count)
        put_processes(groups, &others, view, text);
}
