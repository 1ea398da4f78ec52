#include "runtime/cpython/threads/ownership.h"

#include "runtime/libc/pthreads.h"

enum {
    /* How much of a stack is searched. It covers some hundreds of Python calls. */
    SEARCH_SIZE = 256 << 10,
};

static bool is_first_thread(const struct pv_states *states, const struct pv_thread *thread)
{
    return thread->tid == states->python->process->pid;
}

static bool may_be_lent(const struct pv_states *states, const struct pv_listed_state *listed)
{
    return states->python->layout.thread.is_lent && listed->in_subinterpreter && listed->is_newest;
}

bool pv_ownership_is_possible(const struct pv_states *states, const struct pv_listed_state *listed,
                              const struct pv_thread *thread)
{
    return listed->tid.value == thread->inner_tid.value || may_be_lent(states, listed);
}

/* A thread's stack lies just below its descriptor, and the first thread's above all of those. */
static bool stack_is_at(const struct pv_states *states, const struct pv_thread *thread,
                        pv_address address)
{
    const struct pv_listed_state *nearest = NULL;
    PV_EACH (listed, &states->list)
        if (listed->tid.value > 0 && listed->state.pthread > address &&
            (!nearest || listed->state.pthread < nearest->state.pthread))
            nearest = listed;
    return nearest ? nearest->tid.value == thread->inner_tid.value
                   : is_first_thread(states, thread);
}

/* `sp` is 0 if it is not known. */
static pv_address stack_end(const struct pv_states *states, const struct pv_thread *thread,
                            pv_address sp)
{
    pv_address pthread = 0;
    PV_EACH (listed, &states->list)
        if (listed->tid.value == thread->inner_tid.value)
            pthread = listed->state.pthread;
    bool is_on_first_stack = sp ? sp > pthread : is_first_thread(states, thread);
    return is_on_first_stack ? states->python->process->stack_start : pthread;
}

/* Before 3.11, the C function that runs a frame object keeps a pointer to it. Without `sp`, the
 * search also covers what earlier calls have left behind. */
static bool stack_holds(const struct pv_states *states, const struct pv_thread *thread,
                        pv_address sp, pv_address frame)
{
    pv_address end = stack_end(states, thread, sp);
    pv_address start = sp ?: end - PV_MIN(end, (pv_address)SEARCH_SIZE);
    return pv_pthreads_range_holds(states->python->process, start, PV_MIN(end, start + SEARCH_SIZE),
                                   frame);
}

static pv_address stack_pointer(const struct pv_states *states, const struct pv_thread *thread)
{
    struct pv_syscall_state call;
    return pv_thread_read_syscall(states->threads, thread, &call) ? call.sp : 0;
}

static bool is_borrower(const struct pv_states *states, const struct pv_python_state *now,
                        const struct pv_thread *thread)
{
    if (now->cframe)
        return stack_is_at(states, thread, now->cframe);
    return stack_holds(states, thread, stack_pointer(states, thread), now->frame);
}

static bool is_claim_true(const struct pv_states *states, const struct pv_python_state *now,
                          const struct pv_thread *thread)
{
    const struct pv_python *python = states->python;
    /* The thread that forked is the child's first, and its descriptor was never free to reuse. */
    if (is_first_thread(states, thread))
        return true;
    if (python->layout.thread.tid)
        return (int32_t)now->birth_tid == thread->inner_tid.value;
    if (pv_pthreads_key_holds(python->process, now->pthread, now->address))
        return true;
    pv_address sp = stack_pointer(states, thread);
    if (sp)
        return stack_holds(states, thread, sp, now->frame);
    /* Short of a fork, a state with frames does not outlive its thread. */
    return !python->process->forked_without_exec ||
           pv_memory_pointer(python->process, python->gil_holder) == now->address;
}

bool pv_ownership_holds(const struct pv_states *states, const struct pv_listed_state *listed,
                        const struct pv_python_state *now, const struct pv_thread *thread)
{
    if (now->frame && may_be_lent(states, listed))
        return is_borrower(states, now, thread);
    /* A state without frames has none to misplace, and only its own thread can give it some. */
    return listed->tid.value == thread->inner_tid.value &&
           (!now->frame || is_claim_true(states, now, thread));
}
