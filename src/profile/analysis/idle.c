#include "profile/analysis/idle.h"

#include <string.h>

#include "base/text.h"
#include "profile/analysis/blame.h"
#include "profile/analysis/workers.h"
#include "profile/view/known_function.h"

enum {
    DEEPEST_LOOP = 3, /* calls from a thread's start; a deeper wait is part of some job */
    STUCK_RATIO = 10, /* of samples on locks to all others, from which a program seems stuck */
};

enum role {
    ROLE_NONE, /* changes nothing */
    ROLE_LIBRARY,
    ROLE_MY_CODE,
    ROLE_NATIVE_THREAD,
    ROLE_NATIVE, /* at the root, it is as ROLE_NATIVE_THREAD */
    ROLE_IDLE,   /* all that it calls is a wait for work, wherever it is called */
    ROLE_START,  /* of a background thread or a worker process */
    ROLE_JOB,    /* all that it calls is work */
    ROLE_LOOP,   /* waits for work in a call of C, so as the last Python frame */
    ROLE_QUEUE_WAIT,
    ROLE_EVENT_WAIT,
    ROLE_OTHER_WAIT,
};

/* The first match counts. */
static const struct {
    struct pv_known_function function;
    enum role role;
} known[] = {
    {{"threading.py", "_bootstrap"}, ROLE_START},
    {{"threading.py", "__bootstrap"}, ROLE_START},
    {{"threading.py", "_bootstrap_inner"}, ROLE_NONE},
    {{"threading.py", "__bootstrap_inner"}, ROLE_NONE},
    {{"threading.py", "run"}, ROLE_NONE},
    {{"threading.py", "wait"}, ROLE_EVENT_WAIT},
    {{"threading.py", NULL}, ROLE_OTHER_WAIT},
    {{"queue.py", "get"}, ROLE_QUEUE_WAIT},
    {{"queue.py", NULL}, ROLE_OTHER_WAIT},
    {{"Queue.py", "get"}, ROLE_QUEUE_WAIT},
    {{"Queue.py", NULL}, ROLE_OTHER_WAIT},
    {{"selectors.py", "select"}, ROLE_EVENT_WAIT},
    {{"asyncio/events.py", "_run"}, ROLE_JOB},
    {{"concurrent/futures/_base.py", NULL}, ROLE_JOB},
    {{"concurrent/futures/thread.py", "_worker"}, ROLE_LOOP},
    {{"concurrent/futures/thread.py", "run"}, ROLE_JOB},
    {{"concurrent/futures/process.py", "_process_chunk"}, ROLE_JOB},
    {{"multiprocessing/process.py", "_bootstrap"}, ROLE_START},
    {{"multiprocessing/process.py", "run"}, ROLE_NONE},
    {{"multiprocessing/pool.py", "_handle_tasks"}, ROLE_LOOP},
    {{"multiprocessing/pool.py", "_handle_workers"}, ROLE_LOOP},
    {{"multiprocessing/pool.py", "_handle_results"}, ROLE_LOOP},
    {{"multiprocessing/pool.py", "mapstar"}, ROLE_JOB},
    {{"multiprocessing/pool.py", "starmapstar"}, ROLE_JOB},
    {{"multiprocessing/queues.py", "_feed"}, ROLE_LIBRARY},
    {{"multiprocessing/queues.py", "get"}, ROLE_QUEUE_WAIT},
    {{"multiprocessing/queues.py", NULL}, ROLE_OTHER_WAIT},
    {{"multiprocessing/connection.py", "wait"}, ROLE_EVENT_WAIT},
    {{"multiprocessing/connection.py", "recv"}, ROLE_EVENT_WAIT},
    {{"multiprocessing/connection.py", NULL}, ROLE_OTHER_WAIT},
    {{"multiprocessing/synchronize.py", NULL}, ROLE_OTHER_WAIT},
    {{"gunicorn/arbiter.py", "run"}, ROLE_START},
    {{"gunicorn/arbiter.py", "sleep"}, ROLE_LOOP},
    {{"gunicorn/workers/base.py", "init_process"}, ROLE_START},
    {{"gunicorn/workers/sync.py", "wait"}, ROLE_LOOP},
};

static const struct pv_known_function idle_java[] = {
    {"ThreadPoolExecutor.java", "getTask"},
    {"ForkJoinPool.java", "awaitWork"},
    {"Reference.java", "waitForReferencePendingList"},
    {"Reference.java", "tryHandlePending"},
    {"ReferenceQueue.java", "remove"},
    {"VirtualThread.java", "takeVirtualThreadListToUnblock"},
};

/* Helper threads that wait for work in I/O. */
static const char *const idle_native[] = {"AttachListener::dequeue", "DelayedTaskScheduler::"};

/* All zeros is a stack that cannot be idle, as the main thread's. */
struct pv_idle_stack {
    uint8_t root; /* ROLE_START, ROLE_NATIVE_THREAD or ROLE_IDLE */
    uint8_t wait; /* the role of the frame that decides what it waits for */
    uint8_t depth;
    bool has_my_code;
};

enum verdict {
    BUSY,
    IDLE,
    IDLE_UNLESS_STUCK,
    VERDICT_COUNT,
};

static enum role role_of_native(const char *name)
{
    for (size_t i = 0; i < PV_COUNT(idle_native); i++)
        if (strstr(name, idle_native[i]))
            return ROLE_IDLE;
    return ROLE_NATIVE;
}

static enum role role_of_java(const char *file, const char *name)
{
    for (size_t i = 0; i < PV_COUNT(idle_java); i++)
        if (pv_known_function_matches(idle_java[i], file, name))
            return ROLE_IDLE;
    return ROLE_LIBRARY;
}

static enum role role_of(const struct pv_profile *profile, const struct pv_frame *frame)
{
    const char *name = pv_profile_string(profile, frame->name);
    if (frame->kind == PV_FRAME_MARKER && pv_after_prefix(name, PV_NATIVE_THREAD_MARKER))
        return ROLE_NATIVE_THREAD;
    if (frame->kind == PV_FRAME_NATIVE)
        return role_of_native(name);
    if (!pv_frame_kind_is_language(frame->kind))
        return ROLE_NONE;
    /* The user may have a queue.py too. */
    if (pv_blame_rank_of(profile, frame) == PV_BLAME_MY_CODE)
        return ROLE_MY_CODE;
    if (frame->kind == PV_FRAME_JAVA)
        return role_of_java(pv_profile_string(profile, frame->file), name);
    for (size_t i = 0; i < PV_COUNT(known); i++)
        if (pv_known_function_is(known[i].function, profile, frame))
            return known[i].role;
    return ROLE_LIBRARY;
}

static struct pv_idle_stack after_call(struct pv_idle_stack stack, enum role role)
{
    if (stack.root == ROLE_IDLE)
        return stack;
    switch (role) {
    case ROLE_NONE:
    case ROLE_NATIVE:
        return stack;
    case ROLE_IDLE:
    case ROLE_START:
    case ROLE_NATIVE_THREAD:
        return (struct pv_idle_stack){.root = role};
    case ROLE_QUEUE_WAIT:
    case ROLE_EVENT_WAIT:
    case ROLE_OTHER_WAIT:
        /* The outermost decides: Queue.put() also ends in Condition.wait(). */
        stack.wait = stack.wait >= ROLE_QUEUE_WAIT ? stack.wait : role;
        return stack;
    default:
        if (role == ROLE_JOB || stack.root != ROLE_START || stack.depth == DEEPEST_LOOP)
            return (struct pv_idle_stack){0};
        return (struct pv_idle_stack){stack.root, role, stack.depth + 1,
                                      stack.has_my_code || role == ROLE_MY_CODE};
    }
}

static void follow_stacks(struct pv_idle *idle)
{
    const struct pv_profile *profile = idle->profile;
    for (pv_frame_id id = idle->roles.count; id < pv_intern_count(&profile->frames); id++)
        PV_PUSH(&idle->roles, role_of(profile, pv_profile_frame(profile, id)));
    struct pv_idle_stack *stacks = PV_RESERVE(&idle->stacks, profile->stacks.count);
    stacks[0] = (struct pv_idle_stack){0};
    for (size_t id = PV_MAX(idle->stacks.count, 1UL); id < profile->stacks.count; id++) {
        struct pv_stack top = profile->stacks.items[id];
        enum role role = idle->roles.items[top.frame];
        stacks[id] = after_call(stacks[top.caller],
                                role == ROLE_NATIVE && !top.caller ? ROLE_NATIVE_THREAD : role);
    }
    idle->stacks.count = profile->stacks.count;
}

static enum verdict judge(const struct pv_idle *idle, const struct pv_total *total)
{
    const struct pv_profile *profile = idle->profile;
    struct pv_idle_stack stack = idle->stacks.items[total->stack];
    if (!stack.root || (total->state & (PV_SAMPLE_ACTIVE | PV_SAMPLE_SUSPENDED)) ||
        total->category == PV_CATEGORY_GIL_WAIT)
        return BUSY;
    if (stack.root == ROLE_IDLE)
        return IDLE;
    if (stack.root == ROLE_NATIVE_THREAD) {
        bool rests = total->category == PV_CATEGORY_LOCK || total->category == PV_CATEGORY_SLEEP;
        pv_process_id process = profile->threads.items[total->thread].process;
        return rests && profile->processes.items[process].runtime ? IDLE : BUSY;
    }
    if (stack.has_my_code)
        return stack.depth == 1 && stack.wait == ROLE_QUEUE_WAIT ? IDLE_UNLESS_STUCK : BUSY;
    return stack.wait >= ROLE_LOOP && stack.wait != ROLE_OTHER_WAIT ? IDLE : BUSY;
}

void pv_idle_update(struct pv_idle *idle)
{
    const struct pv_profile *profile = idle->profile;
    idle->totals.count = idle->samples = 0;
    if (profile->run.mode != PV_MODE_WALL && profile->run.mode != PV_MODE_UNKNOWN)
        return;
    follow_stacks(idle);
    uint64_t samples[VERDICT_COUNT] = {0}, on_locks = 0;
    PV_EACH (total, &profile->totals) {
        if (total->state & PV_SAMPLE_SUSPENDED)
            continue;
        enum verdict verdict = judge(idle, total);
        samples[verdict] += total->count;
        on_locks += verdict == BUSY && total->category == PV_CATEGORY_LOCK ? total->count : 0;
    }
    bool is_stuck = on_locks / STUCK_RATIO >= samples[BUSY] - on_locks;
    uint64_t found = samples[IDLE] + (is_stuck ? 0 : samples[IDLE_UNLESS_STUCK]);
    if (!found || !(samples[BUSY] || samples[IDLE_UNLESS_STUCK]))
        return;
    idle->samples = found;
    PV_EACH (total, &profile->totals) {
        enum verdict verdict = judge(idle, total);
        PV_PUSH(&idle->totals, verdict == IDLE || (verdict == IDLE_UNLESS_STUCK && !is_stuck));
    }
}

void pv_idle_release(struct pv_idle *idle)
{
    PV_ARRAY_RELEASE(&idle->totals);
    PV_ARRAY_RELEASE(&idle->roles);
    PV_ARRAY_RELEASE(&idle->stacks);
}
