/* Has the search for labels (labels/search.h) run in the kernel, just after a walk. */
#pragma once

#include "runtime/cpython/bpf/walk.bpf.h"
#include "runtime/cpython/labels/search.h"

/* For `walk->frame`, whose code has passed the filter. A recursion takes only one place. */
PV_BPF_FUNCTION note_candidate(void)
{
    struct walk *walk = this_walk();
    if (!walk || walk->frame.is_run_by_c)
        return DONE;
    __u64 count = walk->candidate_count;
    count -= count && PV_WRAPPED(walk->candidates, count - 1).code == walk->frame.code;
    PV_WRAPPED(walk->candidates, count) =
        (struct pv_candidate_frame){walk->frame.address, walk->frame.code};
    walk->candidate_count = count + 1;
    return DONE;
}

/* Returns the size of the record, or 0 if there is nothing to tell. */
PV_BPF_INLINE __u64 search_walked(struct pv_search *search)
{
    const struct walk *walk = this_walk();
    if (!walk)
        return 0;
    search->head = walk->thread.head;
    search->head.kind = PV_PROBE_LABELS;
    search->state = walk->inner_state;
    search->task = 0;
    search->candidate_count = walk->candidate_count;
    bpf_probe_read_kernel(search->candidates, sizeof(search->candidates), walk->candidates);
    run_search(search);
    const struct pv_label_result *result = &search->result;
    return result->size || result->seen || result->is_incomplete
               ? sizeof(search->head) + sizeof(*result) + result->size
               : 0;
}

/* As pv_probe_label(). The plan is copied only when a CPU turns to another. */
PV_BPF_INLINE bool pv_cpython_label(const struct pv_probe_label_plan *plan, bool *is_urgent)
{
    struct pv_search *search = this_search();
    if (!search)
        return true;
    if (search->plan.stamp != plan->stamp) {
        bpf_probe_read_kernel(&search->plan, sizeof(search->plan), plan);
#pragma unroll
        for (int i = 0; i < PV_SEARCH_TYPES; i++)
            search->types[i].address = 0;
    }
    __u64 size = search_walked(search);
    PV_BPF_PIN(size);
    if (!size || size > sizeof(search->head) + sizeof(search->result) + sizeof(search->values))
        return true;
    /* A page is brought in by a read from user space. */
    *is_urgent |= search->result.is_incomplete && search->result.fault;
    return pv_probe_send(&search->head, size);
}
