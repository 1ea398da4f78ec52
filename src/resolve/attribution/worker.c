#include "resolve/attribution/worker.h"

#include "base/alloc.h"
#include "base/text.h"
#include "native/code/loops.h"
#include "native/code/spin.h"
#include "native/library.h"
#include "profile/analysis/workers.h"
#include "resolve/attribution/callers.h"
#include "target/syscall/syscalls.h"

enum {
    SCANNED_FRAME_LIMIT = 32 /* of which the code is followed; a pool's stacks have about ten */
};

static void set_pool(struct pv_worker *worker, struct pv_profile *profile,
                     const struct pv_module *pool)
{
    PV_AUTO_FREE char *name =
        pv_sprintf(PV_WORKER_MARKER "%s]", pv_base_name(pv_module_path(pool)));
    PV_AUTO_FREE char *link_name = pv_library_link_name(pool);
    *worker = (struct pv_worker){
        .pool_link_name = pv_profile_add_string(profile, link_name),
        .pool = pv_module_id(pool),
        .pool_path = pv_profile_add_string(profile, pv_module_path(pool)),
        .marker = pv_profile_add_marker(profile, name),
        .is_openmp = pv_library_role(pool) == PV_LIBRARY_OPENMP,
    };
}

static bool needs_pool(const struct pv_worker *worker, const struct pv_profile *profile,
                       const struct pv_module *library)
{
    return pv_library_needs(library, pv_profile_string(profile, worker->pool_link_name));
}

/* It is seldom unwound, and may each time have been between two jobs. Its work would then seem to
 * have no caller, and it would pass for a background thread. */
static void guess_client(struct pv_worker *worker, const struct pv_profile *profile,
                         const struct pv_module *leaf)
{
    uint64_t library = pv_module_id(leaf);
    if (worker->client || library == worker->pool || library == worker->bad_guess)
        return;
    worker->client_needs_pool = needs_pool(worker, profile, leaf);
    *(worker->client_needs_pool ? &worker->client : &worker->bad_guess) = library;
}

/* For a stack that reaches its root. Returns whether it has a client. */
static bool learn_libraries(struct pv_worker *worker, struct pv_profile *profile,
                            const struct pv_capture *capture)
{
    const struct pv_module *pool = NULL, *client = NULL;
    for (size_t i = capture->unwound->frames.count; i-- > 0 && !client;) {
        const struct pv_module *module = capture->unwound->frames.items[i].module;
        /* What the runtime calls is no pool, as when one of its threads starts or ends. */
        if (module && pv_runtimes_hold_module(&capture->target->runtimes, pv_module_id(module)))
            break;
        if (module && pv_library_can_have_workers(module) && module != pool)
            *(pool ? &client : &pool) = module;
    }
    if (pool && pv_module_id(pool) != worker->pool)
        set_pool(worker, profile, pool);
    if (client && pv_module_id(client) != worker->client) {
        worker->has_had_other_clients |= worker->client != 0;
        worker->client = pv_module_id(client);
        worker->client_needs_pool = needs_pool(worker, profile, client);
    }
    return client != NULL;
}

/* On its way into a sleep or out of one, or waking another thread. */
static bool is_in_futex(const struct pv_syscall_state *syscall)
{
    return syscall && syscall->number >= 0 &&
           pv_syscall_wait(syscall->number, syscall->arguments) == PV_WAIT_FUTEX;
}

/* `module` is NULL for generated code. */
static enum pv_worker_activity activity_at(const struct pv_syscall_state *syscall,
                                           struct pv_module *module, uint64_t address)
{
    if (!module)
        return PV_WORKER_WORKING;
    enum pv_library_role role = pv_library_role(module);
    if (role == PV_LIBRARY_OPENMP || is_in_futex(syscall) || pv_spin_is_at(module, address))
        return PV_WORKER_SPINNING;
    return role == PV_LIBRARY_SYSTEM ? PV_WORKER_IN_LIBC : PV_WORKER_WORKING;
}

/* What the thread is doing if it is in this frame or further in, where it would be doing `inner`.
 */
static enum pv_worker_activity activity_from(const struct pv_worker *worker,
                                             const struct pv_native_frame *frame,
                                             struct pv_loops loops, enum pv_worker_activity inner)
{
    enum pv_library_role role = pv_library_role(frame->module);
    bool may_work = inner == PV_WORKER_WORKING || inner == PV_WORKER_UNKNOWN;
    bool may_spin = inner == PV_WORKER_SPINNING || inner == PV_WORKER_UNKNOWN;
    if (loops.may_spin)
        return may_work ? PV_WORKER_UNKNOWN : PV_WORKER_SPINNING;
    if (role == PV_LIBRARY_OPENMP)
        return may_work || frame->calls_pointer ? inner : PV_WORKER_SPINNING;
    if (role == PV_LIBRARY_SYSTEM || !loops.may_compute)
        return inner;
    /* Within a job, even waiting is part of a call that has not returned. */
    return may_spin && pv_module_id(frame->module) == worker->pool ? PV_WORKER_UNKNOWN
                                                                   : PV_WORKER_WORKING;
}

/* The thread may be back in any frame that it can return to without a call. Its time is spent in
 * loops, so those that it can reach say what it is doing. Waiting loops count in all frames, as the
 * innermost may show an earlier call than its last. */
static enum pv_worker_activity activity_in_scanned(const struct pv_worker *worker,
                                                   const struct pv_unwound *stack)
{
    const struct pv_native_frame *leaf = stack->frames.items;
    enum pv_worker_activity activity = activity_at(NULL, leaf->module, leaf->address);
    bool is_reached = true;
    for (size_t i = 0; i < PV_MIN(stack->frames.count, (size_t)SCANNED_FRAME_LIMIT); i++) {
        const struct pv_native_frame *frame = &stack->frames.items[i];
        if (!frame->module) {
            activity = PV_WORKER_WORKING;
            continue;
        }
        uint64_t next = frame->address + (frame != leaf);
        struct pv_loops loops = pv_loops_from(frame->module, next);
        loops.may_spin |= is_reached && pv_spin_is_at(frame->module, next);
        loops.may_compute &= is_reached;
        activity = activity_from(worker, frame, loops, activity);
        is_reached &= loops.may_return;
    }
    return activity;
}

/* A pool calls its jobs through a pointer. 0 if the job has made no call itself. */
static uint64_t find_job(const struct pv_worker *worker, const struct pv_unwound *stack)
{
    for (size_t i = stack->frames.count; i-- > 1;) {
        const struct pv_native_frame *frame = &stack->frames.items[i];
        if (frame->calls_pointer && frame->module && pv_module_id(frame->module) == worker->pool)
            return pv_function_key(frame - 1);
    }
    return 0;
}

/* These two set `activity`, and return whether it is at its client. */
static bool see_stack(struct pv_worker *worker, struct pv_profile *profile,
                      const struct pv_capture *capture)
{
    const struct pv_native_frame *leaf = capture->unwound->frames.items;
    enum pv_worker_activity activity =
        capture->unwound->is_scanned ? activity_in_scanned(worker, capture->unwound)
                                     : activity_at(capture->syscall, leaf->module, leaf->address);
    /* A Python thread that ends may wait in a pool's library, to disband its own team. */
    bool has_client = capture->unwound->end == PV_UNWIND_ROOT &&
                      (!worker->has_run_python || activity == PV_WORKER_WORKING) &&
                      learn_libraries(worker, profile, capture);
    if (activity == PV_WORKER_UNKNOWN) {
        worker->hides_spinning = true;
        worker->job = find_job(worker, capture->unwound);
        activity = capture->unwound->was_written ? PV_WORKER_WORKING : activity;
    }
    worker->activity = activity;
    return has_client || (leaf->module && pv_module_id(leaf->module) == worker->client);
}

static bool see_pc(struct pv_worker *worker, const struct pv_profile *profile,
                   const struct pv_capture *capture)
{
    struct pv_module *leaf = capture->leaf_module;
    worker->activity = activity_at(capture->syscall, leaf, capture->leaf_address);
    if (leaf && pv_library_can_have_workers(leaf))
        guess_client(worker, profile, leaf);
    return leaf && pv_module_id(leaf) == worker->client;
}

void pv_worker_see(struct pv_worker *worker, struct pv_profile *profile,
                   const struct pv_capture *capture)
{
    worker->activity = PV_WORKER_UNKNOWN;
    worker->is_at_client = false;
    if (!pv_capture_is_outside(capture))
        worker->has_run_python |= capture->stack->frames.count != 0;
    else if (capture->unwound && capture->unwound->frames.count)
        worker->is_at_client = see_stack(worker, profile, capture);
    else if (capture->syscall && capture->is_active && worker->pool)
        worker->is_at_client = see_pc(worker, profile, capture);
}
