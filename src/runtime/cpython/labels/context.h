/* Finds context variables by name, and OpenTelemetry's current span in one of them.
 *
 * A context has a hash array mapped trie, by the hashes of the variables' addresses. Only their
 * names are known here, so all of it is visited. It is immutable, and seldom has a dozen keys. */
#pragma once

#include "runtime/cpython/labels/values.h"

enum {
    CONTEXT_TURNS = 1024,
    /* In words of the bodies of a PyContext and a PyHamtObject. */
    CONTEXT_PREVIOUS_WORD = 0,
    CONTEXT_TRIE_WORD = 1,
    CONTEXT_ENTERED_WORD = 3,
    TRIE_ROOT_WORD = 0,
    TRIE_COUNT_WORD = 2,
    /* A bitmap or collision node has its size, one more word, and then pairs. */
    NODE_PAIRS_WORD = 2,
    ARRAY_NODE_CHILDREN = 32,
};

PV_DECODER bool wants_variables(const struct pv_search *search)
{
    return search->plan.variables[0] || search->plan.variables[PV_TRACING_VARIABLE];
}

/* An array node starts with a child or with NULL, where the others have a size that is not 0. */
PV_DECODER void enter_node(struct pv_search *search, __u64 node)
{
    __u64 body = node + search->plan.heap.any.body;
    __u64 size = pv_search_word(search, body);
    struct pv_search_range *range = &PV_WRAPPED(search->trie, search->depth);
    search->result.is_incomplete |= search->depth++ >= PV_SEARCH_TRIE_DEPTH;
    range->has_keys = size && size < SMALLEST_PAGE;
    range->next = range->has_keys ? body + NODE_PAIRS_WORD * sizeof(__u64) : body;
    range->end = range->next + (range->has_keys ? size : ARRAY_NODE_CHILDREN) * sizeof(__u64);
}

/* For a variable whose name has been copied. */
PV_STAGE(keep_if_wanted, value)
{
    PV_NO_UNROLL
    for (int i = 0; i < PV_PLAN_VARIABLES; i++)
        if (search->plan.variables[i] && string_is(search, search->plan.variables[i]))
            search->variables[i] = search->replaces_variables ? value : search->variables[i] ?: value;
    return PV_DONE;
}

PV_STAGE(visit_next_entry, unused)
{
    if (!search->depth || search->result.is_incomplete || !may_go_on(search))
        return PV_DONE;
    struct pv_search_range *range = &PV_WRAPPED(search->trie, search->depth - 1);
    if (range->next >= range->end) {
        search->depth--;
        return PV_GO_ON;
    }
    __u64 key = range->has_keys ? pv_search_word(search, range->next) : 0;
    range->next += (1 + range->has_keys) * sizeof(__u64);
    __u64 value = pv_search_word(search, range->next - sizeof(__u64));
    if (!key && value)
        enter_node(search, value);
    else if (key && copy_object(search, pv_search_word(search, key + search->plan.heap.any.body)))
        keep_if_wanted(search, value);
    return PV_GO_ON;
}

/* Whether the search's context is its thread's own, rather than one that a job has entered. It then
 * has what earlier jobs left in it, or what the thread inherited from the task that started it. */
PV_STAGE(is_context_of_thread, unused)
{
    const struct pv_heap_layout *heap = &search->plan.heap;
    if (!copy_object(search, search->context))
        return true;
    if (heap->context.is_entered_by_threads)
        return !OBJECT_WORD(search, heap->any.body + CONTEXT_PREVIOUS_WORD * sizeof(__u64));
    return !(__u32)OBJECT_WORD(search, heap->any.body + CONTEXT_ENTERED_WORD * sizeof(__u64));
}

/* Notes the values of the variables that have none yet, or with `replaces_variables` of all. */
PV_STAGE(read_context, context)
{
    const struct pv_label_plan *plan = &search->plan;
    if (!context || !wants_variables(search))
        return PV_DONE;
    __u64 body = plan->heap.any.body;
    if (!copy_object(search,
                     pv_search_word(search, context + body + CONTEXT_TRIE_WORD * sizeof(__u64))) ||
        !OBJECT_WORD(search, body + TRIE_COUNT_WORD * sizeof(__u64)))
        return PV_DONE;
    search->depth = 0;
    enter_node(search, OBJECT_WORD(search, body + TRIE_ROOT_WORD * sizeof(__u64)));
    PV_NO_UNROLL
    for (int i = 0; i < CONTEXT_TURNS; i++)
        if (visit_next_entry(search, 0) == PV_DONE)
            return PV_DONE;
    search->result.is_incomplete = true;
    return PV_DONE;
}

PV_STAGE(add_variables, unused)
{
    const struct pv_label_plan *plan = &search->plan;
    PV_NO_UNROLL
    for (int i = 0; i < PV_MOST_LABEL_VARIABLES && plan->variables[i]; i++) {
        search->value = search->variables[i];
        add_value(search, PV_LABEL_FIRST_VARIABLE + i);
    }
    __u64 tracing = search->variables[PV_TRACING_VARIABLE];
    __u64 span = tracing ? ask(search, plan->span, tracing) : 0;
    PV_NO_UNROLL
    for (int i = 0; i < PV_SPAN_FIELDS && span; i++)
        add_answer(search, PV_LABEL_TRACE_ID + i, plan->span_fields[i], span);
    return PV_DONE;
}
