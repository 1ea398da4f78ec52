/* Searches for the labels of one thread or task, in the kernel or from outside.
 *
 * The request is that of the outermost frame of an anchor (plan.h), and any such frame may know its
 * route. An executor's thread and a child task have no such frames of their own, so the search goes
 * on from the future that they will complete, through its callbacks, to the task that awaits it.
 *
 * It reads only what the plan's queries name, and so no header, body or query string. */
#pragma once

#include "runtime/cpython/labels/context.h"

enum {
    INSTRUCTION_SIZE = 2,
    RESUMES_AWAIT = 2,        /* the least argument of the RESUME that follows one */
    AWAITER_TURNS = 192,      /* one for each future and each frame */
    RUNNING_TASK_WORDS = 6,   /* patch releases move it within a thread state */
    CURRENT_TASK_ENTRIES = 32 /* the latest; each step of any loop's task adds one */
};

/* 1 + its index, or 0. */
PV_STAGE(find_anchor, code)
{
    const struct pv_label_plan *plan = &search->plan;
    PV_NO_UNROLL
    for (int i = 0; i < PV_PLAN_ANCHORS && (__u64)i < plan->anchor_count; i++)
        if (plan->anchors[i].code == code)
            return i + 1;
    return 0;
}

PV_DECODER const struct pv_anchor *anchor_numbered(const struct pv_search *search, __u64 number)
{
    return &PV_WRAPPED(search->plan.anchors, number - 1);
}

PV_DECODER bool add_field(struct pv_search *search, const struct pv_anchor *anchor,
                          enum pv_label_field field, __u64 frame)
{
    return add_answer(search, field, anchor->queries[field], frame);
}

/* Takes `search->visited`. A stack's frames come from the root on, and an awaiter's come later. */
PV_STAGE(visit_frame, unused)
{
    __u64 number = (__u32)find_anchor(search, search->visited.code);
    if (!number)
        return PV_GO_ON;
    const struct pv_anchor *anchor = anchor_numbered(search, number);
    search->result.seen |= 1U << (number - 1) % PV_PLAN_ANCHORS;
    if (!search->stack_has_request && !search->is_final &&
        add_field(search, anchor, PV_LABEL_NAME, search->visited.address)) {
        search->stack_has_request = true;
        search->is_final = anchor->is_outermost;
        search->has_route |= !anchor->queries[PV_LABEL_PATH];
        search->result.anchor = (__u32)number;
        search->result.frame = search->visited.address;
        search->request_task = search->task;
    }
    if (!search->has_route && add_field(search, anchor, PV_LABEL_ROUTE, search->visited.address)) {
        search->has_route = true;
        add_field(search, anchor, PV_LABEL_ROUTE_PREFIX, search->visited.address);
    }
    return PV_GO_ON;
}

/* Takes `search->visited`, which may be an executor's frame. */
PV_STAGE(find_future, unused)
{
    __u64 number = (__u32)find_anchor(search, search->visited.code);
    if (number)
        search->future = ask(search, anchor_numbered(search, number)->queries[PV_LABEL_FUTURE],
                             search->visited.address);
    return search->future ? PV_DONE : PV_GO_ON;
}

/* Makes `search->visited` the candidate that is so far from the root. False if there is none. */
PV_STAGE(choose_candidate, distance)
{
    if (distance >= search->candidate_count)
        return false;
    search->visited = PV_WRAPPED(search->candidates, search->candidate_count - 1 - distance);
    return true;
}

PV_STAGE(visit_own_frames, unused)
{
    PV_NO_UNROLL
    for (int i = 0; i < PV_SEARCH_CANDIDATES && choose_candidate(search, i); i++)
        visit_frame(search, 0);
    return PV_DONE;
}

PV_STAGE(find_own_future, unused)
{
    PV_NO_UNROLL
    for (int i = 0; i < PV_SEARCH_CANDIDATES && choose_candidate(search, i); i++)
        if (find_future(search, 0) == PV_DONE)
            break;
    return PV_DONE;
}

/* A context is entered on one thread at a time, so the task that has this one runs here. The word
 * may hold anything. */
PV_STAGE(consider_running_task, place)
{
    __u64 task = pv_search_word(search, place);
    bool was_incomplete = search->result.is_incomplete;
    bool is_one = is_task(search, task);
    search->result.is_incomplete = was_incomplete;
    if (!is_one || task_word(search, task, TASK_CONTEXT_WORD) != search->context)
        return PV_GO_ON;
    search->task = task;
    return PV_DONE;
}

PV_STAGE(find_running_task, unused)
{
    const struct pv_label_plan *plan = &search->plan;
    struct pv_search_table *table = &search->table;
    if (plan->heap.task.running)
        *table = (struct pv_search_table){.values = search->state + plan->heap.task.running,
                                          .value_stride = sizeof(__u64),
                                          .count = RUNNING_TASK_WORDS};
    else if (!open_dict(search, plan->current_tasks))
        return PV_DONE;
    PV_NO_UNROLL
    for (int i = 0; i < CURRENT_TASK_ENTRIES && table->count; i++)
        if (consider_running_task(search, table->values + --table->count * table->value_stride) ==
            PV_DONE)
            break;
    return PV_DONE;
}

PV_DECODER bool wants_awaiters(const struct pv_search *search)
{
    return search->plan.wants_awaiters && search->is_worker;
}

/* Moves `search->future` on to the future or task that its end would wake. */
PV_STAGE(find_awaiter, unused)
{
    const struct pv_label_plan *plan = &search->plan;
    __u64 future = search->future;
    search->future = 0;
    if (!open_object(search, future) ||
        !(type_is(search, plan->future_type) || type_is(search, plan->task_type)))
        return false;
    PV_NO_UNROLL
    for (int i = 0; i < PV_PLAN_CALLBACKS; i++) {
        if (ask(search, plan->callbacks[i], future) && ask(search, plan->awaiter, search->value) &&
            open_object(search, search->value) &&
            (type_is(search, plan->future_type) || type_is(search, plan->task_type))) {
            search->future = search->value;
            return true;
        }
    }
    return false;
}

PV_DECODER int climb(struct pv_search *search)
{
    bool lacks_request = search->plan.wants_requests && !search->is_final;
    bool lacks_context = search->is_worker && !search->has_met_task;
    if (!(lacks_request || lacks_context || wants_awaiters(search)) || !find_awaiter(search, 0))
        return PV_DONE;
    if (!is_task(search, search->future))
        return PV_GO_ON;
    search->task = search->future;
    search->stack_has_request = false;
    search->has_met_task = true;
    if (lacks_context && wants_variables(search)) {
        search->replaces_variables = is_context_of_thread(search, 0);
        read_context(search, task_word(search, search->task, TASK_CONTEXT_WORD));
    }
    search->value = task_word(search, search->task, TASK_NAME_WORD);
    add_value(search, PV_LABEL_AWAITER);
    if (lacks_request || wants_awaiters(search))
        search->awaited = task_word(search, search->task, TASK_COROUTINE_WORD);
    return PV_GO_ON;
}

/* Gives the address of the frame of what is awaited, or 0. Most are coroutines. */
PV_DECODER __u64 find_awaited_frame(struct pv_search *search)
{
    const struct pv_label_plan *plan = &search->plan;
    __u64 generator = search->awaited;
    search->awaited = 0;
    if (!copy_object(search, generator))
        return 0;
    __u64 type = OBJECT_WORD(search, plan->layout.object.type);
    if (type != search->generator_type) {
        if (!ask(search, plan->generator, generator))
            return 0;
        search->generator_type = search->value == generator ? type : 0;
        generator = search->value;
    }
    __u64 frame = generator + plan->heap.generator.frame;
    return plan->layout.frame.owner ? frame : pv_search_word(search, frame);
}

/* Whether `search->frame`, which is suspended, is so in an `await`. After a plain `yield` anything
 * may be on top of its value stack. */
PV_DECODER bool is_awaiting(struct pv_search *search, __s8 state)
{
    const struct pv_label_plan *plan = &search->plan;
    const struct pv_python_frame *frame = &search->frame;
    if (plan->heap.generator.delegating_states)
        return (__s8)plan->layout.frame.executing - state <=
               (int)plan->heap.generator.delegating_states;
    __u64 next = frame->instruction + INSTRUCTION_SIZE;
    if (plan->heap.generator.bytecode)
        next += pv_search_word(search, frame->code + plan->heap.generator.bytecode) +
                plan->layout.bytes.data;
    if (!PV_SEARCH_COPY(search, &search->word, INSTRUCTION_SIZE, next))
        return pv_search_fault(search, next);
    return plan->heap.generator.bytecode ? (__s64)frame->instruction >= 0 &&
                                               (__u8)search->word == plan->heap.generator.yield_from
                                         : (__u8)(search->word >> 8) >= RESUMES_AWAIT;
}

/* Reads the frame into `search->frame` and, if it is suspended, sets what that awaits. False if it
 * has finished. These are the rules of tasks/await_chain.c. */
PV_STAGE(read_awaited_frame, address)
{
    const struct pv_layout *layout = &search->plan.layout;
    const struct pv_heap_layout *heap = &search->plan.heap;
    const struct pv_frame_bytes *copy = &search->frame_bytes;
    __s8 state = (__s8)pv_search_word(search, layout->frame.owner ? address - layout->frame.state
                                                                  : address + layout->frame.state);
    __u64 size = layout->frame.size;
    PV_FIELD_PIN(size);
    if (state > (__s8)layout->frame.executing || size > sizeof(*copy))
        return false;
    if (!PV_SEARCH_COPY(search, search->frame_bytes.bytes, size, address))
        return pv_search_fault(search, address);
    pv_decode_frame(layout, copy, address, &search->frame);
    if (state == (__s8)layout->frame.executing || !is_awaiting(search, state))
        return true;
    __u64 top = PV_OPTIONAL_FIELD(__u64, copy->bytes, heap->generator.stack_pointer)
                    ?: address + layout->frame.size;
    top += PV_OPTIONAL_FIELD(__u32, copy->bytes, heap->generator.stack_index) * sizeof(top);
    search->awaited = pv_search_word(search, top - heap->generator.awaited_depth * sizeof(top)) &
                      ~(__u64)layout->frame.code_tag_mask;
    return true;
}

/* User space learns of anchors from these too, as no thread need ever be seen to run them. */
PV_STAGE(add_awaited_frame, unused)
{
    struct pv_label_value *value = reserve_value(search);
    if (!value)
        return PV_DONE;
    const struct pv_python_frame *frame = &search->frame;
    value->field = PV_LABEL_FRAME;
    value->size = sizeof(struct pv_label_frame);
    *(struct pv_label_frame *)(value + 1) =
        (struct pv_label_frame){frame->code, frame->instruction, frame->copy_index};
    keep_value(search, value);
    return PV_DONE;
}

PV_DECODER int follow_await(struct pv_search *search)
{
    __u64 frame = find_awaited_frame(search);
    if (!frame || !read_awaited_frame(search, frame))
        return PV_GO_ON;
    add_awaited_frame(search, 0);
    search->visited = (struct pv_candidate_frame){search->frame.address, search->frame.code};
    visit_frame(search, 0);
    return search->is_final && search->has_route && !wants_awaiters(search) ? PV_DONE : PV_GO_ON;
}

PV_STAGE(go_outwards, unused)
{
    return search->awaited ? follow_await(search) : climb(search);
}

/* False if it had to give up. */
PV_DECODER bool visit_awaiters(struct pv_search *search)
{
    PV_NO_UNROLL
    for (int i = 0; i < AWAITER_TURNS; i++)
        if (go_outwards(search, 0) == PV_DONE)
            return true;
    return false;
}

PV_STAGE(complete_request, unused)
{
    const struct pv_anchor *anchor = anchor_numbered(search, search->result.anchor);
    __u64 frame = search->result.frame;
    if (!search->has_route && add_field(search, anchor, PV_LABEL_PATH, frame))
        add_field(search, anchor, PV_LABEL_PATH_PREFIX, frame);
    add_field(search, anchor, PV_LABEL_TOKEN, anchor->has_own_task ? search->request_task : frame);
    add_field(search, anchor, PV_LABEL_SECOND_TOKEN, frame);
    return PV_DONE;
}

PV_STAGE(begin_search, unused)
{
    search->number++;
    search->work = search->copied = search->future = search->awaited = 0;
    search->dict = search->keys_address = 0;
    search->generator_type = search->request_task = search->context = 0;
    search->is_worker = search->has_met_task = search->replaces_variables = false;
    search->stack_has_request = search->has_route = search->is_final = false;
    __builtin_memset(&search->result, 0, sizeof(search->result));
    __builtin_memset(search->variables, 0, sizeof(search->variables));
    const struct pv_label_plan *plan = &search->plan;
    if (search->task && !is_task(search, search->task))
        search->task = 0;
    if (search->task)
        search->context = task_word(search, search->task, TASK_CONTEXT_WORD);
    else if (search->state && (plan->task_type || wants_variables(search)))
        search->context = pv_search_word(search, search->state + plan->heap.context.current);
    return read_context(search, search->context);
}

/* Sets the future from which awaiters are sought: an executor's, or else the task itself. */
PV_DECODER void find_own_work(struct pv_search *search)
{
    if (!search->plan.task_type)
        return;
    if (search->state && !search->is_final)
        find_own_future(search, 0);
    search->is_worker = search->future;
    if (search->is_worker || !search->plan.wants_requests)
        return;
    if (search->state && search->context &&
        (!search->is_final || anchor_numbered(search, search->result.anchor)->has_own_task))
        find_running_task(search, 0);
    search->future = search->request_task = search->task;
}

/* Fills `search->result` and `search->values`. */
PV_DECODER void run_search(struct pv_search *search)
{
    begin_search(search, 0);
    visit_own_frames(search, 0);
    find_own_work(search);
    bool is_whole = !search->future || visit_awaiters(search);
    search->result.has_awaiters = is_whole && wants_awaiters(search);
    search->result.is_incomplete |= !is_whole && !search->is_final;
    if (search->result.anchor)
        complete_request(search, 0);
    add_variables(search, 0);
}
