#include "profile/analysis/odd_ranks.h"

#include <inttypes.h>
#include <string.h>

/* The main thread of a Python process that has a rank. */
struct main_thread {
    int32_t rank;
    bool inherits_rank;
    pv_stack_id stack;
};

/* By rank, and in each the rank's own process first. */
struct main_threads {
    PV_ARRAY(struct main_thread) list;
};

static int compare_main_threads(const void *left, const void *right)
{
    const struct main_thread *a = left, *b = right;
    return PV_COMPARE(a->rank, b->rank)
               ?: PV_COMPARE(a->inherits_rank, b->inherits_rank) ?: PV_COMPARE(a->stack, b->stack);
}

static int compare_ranks(const void *left, const void *right)
{
    return PV_COMPARE(*(const int32_t *)left, *(const int32_t *)right);
}

/* py-spy does not always know the kernel's id. */
static bool is_main(const struct pv_profile *profile, const struct pv_profile_thread *thread)
{
    return thread->tid == profile->processes.items[thread->process].pid ||
           (!thread->tid && strcmp(pv_profile_string(profile, thread->name), "MainThread") == 0);
}

/* With --native, the shell that started a rank is in the dump too. */
static bool is_of_python(const struct pv_profile *profile, const struct pv_timeline_row *sample)
{
    if (profile->threads.items[sample->thread].runtime_id)
        return true;
    for (pv_stack_id id = sample->stack; id; id = profile->stacks.items[id].caller)
        if (pv_profile_frame(profile, profile->stacks.items[id].frame)->kind == PV_FRAME_PYTHON)
            return true;
    return false;
}

static void list_ranks(struct pv_odd_ranks *ranks, const struct pv_profile *profile,
                       struct main_threads *threads)
{
    PV_AUTO_ARRAY PV_ARRAY(int32_t) numbers = {0};
    PV_AUTO(pv_map) native_stacks = {0};
    PV_EACH (sample, &profile->timeline) {
        const struct pv_profile_thread *thread = &profile->threads.items[sample->thread];
        const struct pv_placement *placement = &profile->processes.items[thread->process].placement;
        if (!placement->has_rank)
            continue;
        PV_PUSH(&numbers, placement->rank);
        if (!is_main(profile, thread))
            continue;
        uint64_t *verdict =
            pv_map_slot(&native_stacks, pv_map_pair(sample->stack, !thread->runtime_id));
        *verdict = *verdict ?: 1U + is_of_python(profile, sample);
        if (*verdict > 1)
            PV_PUSH(&threads->list,
                    (struct main_thread){placement->rank, placement->inherits_rank, sample->stack});
    }
    PV_SORT(&threads->list, compare_main_threads);
    PV_SORT(&numbers, compare_ranks);
    int32_t last = -1;
    PV_EACH (number, &numbers) {
        if (*number - 1 > last)
            pv_number_set_add(&ranks->missing, last + 1, *number - 1);
        pv_number_set_add(&ranks->present, *number, *number);
        last = *number;
    }
}

static bool starts_rank(const struct main_threads *threads, const struct main_thread *thread)
{
    return thread == threads->list.items || thread[-1].rank != thread->rank;
}

static bool is_own(const struct main_threads *threads, const struct main_thread *thread)
{
    return starts_rank(threads, thread) || !thread->inherits_rank;
}

/* Odd is a stack that is rarer than another. Returns whether there are different ones. */
static bool compare_own_processes(struct pv_odd_ranks *ranks, const struct main_threads *threads)
{
    PV_AUTO(pv_map) counts = {0};
    uint64_t most = 0;
    PV_EACH (thread, &threads->list) {
        if (!is_own(threads, thread))
            continue;
        uint64_t count = ++*pv_map_slot(&counts, thread->stack);
        most = PV_MAX(most, count);
        if (!starts_rank(threads, thread))
            pv_number_set_add(&ranks->repeated, thread->rank, thread->rank);
    }
    PV_EACH (thread, &threads->list)
        if (is_own(threads, thread) && *pv_map_slot(&counts, thread->stack) < most)
            pv_number_set_add(&ranks->odd, thread->rank, thread->rank);
    return counts.count > 1;
}

/* A rank's own process may be a wrapper, or wait for a worker. Odd is then a rank that lacks a
 * stack which most have. One that only has more children than the others is not. */
static void compare_children(struct pv_odd_ranks *ranks, struct main_threads *threads)
{
    PV_AUTO(pv_map) seen = {0}, counts = {0}, common_by_rank = {0};
    size_t kept = 0;
    PV_EACH (thread, &threads->list) {
        if ((*pv_map_slot(&seen, pv_map_pair((uint32_t)thread->rank, thread->stack)))++)
            continue;
        pv_map_slot(&common_by_rank, (uint64_t)thread->rank);
        ++*pv_map_slot(&counts, thread->stack);
        threads->list.items[kept++] = *thread;
    }
    threads->list.count = kept;
    PV_AUTO(pv_map) common = {0};
    PV_EACH (thread, &threads->list) {
        if (*pv_map_slot(&counts, thread->stack) > common_by_rank.count / 2) {
            pv_map_slot(&common, thread->stack);
            ++*pv_map_slot(&common_by_rank, (uint64_t)thread->rank);
        }
    }
    PV_EACH (thread, &threads->list)
        if (*pv_map_slot(&common_by_rank, (uint64_t)thread->rank) < common.count)
            pv_number_set_add(&ranks->odd, thread->rank, thread->rank);
}

void pv_odd_ranks_init(struct pv_odd_ranks *ranks, const struct pv_profile *profile)
{
    *ranks = (struct pv_odd_ranks){0};
    PV_AUTO_ARRAY struct main_threads threads = {0};
    list_ranks(ranks, profile, &threads);
    if (compare_own_processes(ranks, &threads))
        ranks->is_tied = !ranks->odd.count;
    else
        compare_children(ranks, &threads);
}

void pv_odd_ranks_release(struct pv_odd_ranks *ranks)
{
    pv_number_set_release(&ranks->present);
    pv_number_set_release(&ranks->odd);
    pv_number_set_release(&ranks->missing);
    pv_number_set_release(&ranks->repeated);
}

static void add_finding(const char *title, const struct pv_number_set *set, struct pv_text *text)
{
    if (!set->count)
        return;
    pv_text_add(text, title);
    pv_number_set_describe_ranks(set, text);
    pv_text_add(text, "\n");
}

void pv_odd_ranks_describe(const struct pv_odd_ranks *ranks, struct pv_text *text)
{
    const struct pv_number_set *present = &ranks->present;
    if (!present->count)
        return;
    pv_text_printf(text, "Ranks found: %" PRIu64 ", up to number %d\n", present->count,
                   present->list.items[present->list.count - 1].last);
    add_finding("In more than one process: ", &ranks->repeated, text);
    add_finding("Missing: ", &ranks->missing, text);
    add_finding("Odd: ", &ranks->odd, text);
    if (ranks->is_tied)
        pv_text_add(text, "The main threads differ, but no stack is rarer than the others\n");
}
