#include "source/owners/waiter.h"

#include <inttypes.h>

#include "base/clock.h"
#include "host/holders/holders.h"
#include "source/owners/inspection.h"
#include "target/waits/mutex.h"

#define SETTLING_TIME (200 * PV_MICROSECOND)

uint64_t pv_waiter_site(const struct pv_runtime_stack *stack)
{
    uint64_t site = 0;
    PV_EACH (frame, &stack->frames)
        site = pv_hash_word(site + frame->identity + (uint64_t)frame->position);
    return site;
}

static void set_gil(struct pv_pass *pass, const struct pv_waiter *waiter, pv_address gil)
{
    pv_text_cut(&waiter->state->object, 0);
    waiter->state->wait = (struct pv_thread_wait){
        PV_WAIT_FOR_GIL, "GIL", .gil = gil, .key = pv_pass_key(pass, waiter->target, gil, false)};
}

bool pv_waiter_recall_gil(struct pv_pass *pass, const struct pv_waiter *waiter)
{
    const struct pv_tracked_thread *tracked = waiter->thread->attachment;
    if (tracked->wait_hint.gil)
        set_gil(pass, waiter, tracked->wait_hint.gil);
    return tracked->wait_hint.gil != 0;
}

static pv_address awaited_gil(const struct pv_runtime_stack *stack,
                              const struct pv_request *request)
{
    struct pv_runtime *runtime = stack->thread ? stack->thread->runtime : NULL;
    if (!runtime || !runtime->kind->gil || stack->is_attached)
        return 0;
    if (stack->awaited_gil || request->kind != PV_REQUEST_FUTEX)
        return stack->awaited_gil;
    return runtime->kind->gil->behind_futex(stack->thread, request->address);
}

static bool find_in_runtime(struct pv_pass *pass, const struct pv_waiter *waiter,
                            struct pv_thread_wait *wait)
{
    const struct pv_runtime_stack *stack = &waiter->state->inspection.stack;
    struct pv_runtime_wait *found = &wait->in_runtime;
    struct pv_text *object = &waiter->state->object;
    wait->runtime = stack->frames.count ? stack->thread->runtime : NULL;
    if (!wait->runtime || !wait->runtime->kind->owners ||
        !wait->runtime->kind->owners->find_wait(stack, wait->request.address, wait->sleep.call.sp,
                                                found, object))
        return false;
    if (found->object)
        pv_text_printf(object, "0x%" PRIx64, found->object);
    wait->class = PV_WAIT_IN_RUNTIME;
    wait->what = found->what;
    if (found->evidence != PV_EVIDENCE_NONE)
        wait->key = pv_pass_item_key(
            pv_pass_key(pass, waiter->target, found->key, found->evidence == PV_EVIDENCE_SHARED),
            found->item);
    return true;
}

static void find_futex(struct pv_pass *pass, const struct pv_waiter *waiter,
                       struct pv_thread_wait *wait)
{
    pv_inner_tid owner;
    if (find_in_runtime(pass, waiter, wait) ||
        !pv_mutex_read(waiter->target->process, &wait->request, &owner))
        return;
    pv_text_printf(&waiter->state->object, "0x%" PRIx64, wait->request.address);
    wait->class = PV_WAIT_FOR_MUTEX;
    wait->what = "mutex";
    wait->key = pv_pass_key(pass, waiter->target, wait->request.address, false);
}

static void name_file(const struct pv_process *process, int fd, struct pv_text *object)
{
    PV_AUTO(pv_open_file) file = {0};
    if (!process->core && pv_open_file_read_path(&file, process->pid, fd))
        pv_text_add(object, pv_text_string(&file.path));
}

static void find_wait(struct pv_pass *pass, const struct pv_waiter *waiter,
                      struct pv_thread_wait *wait)
{
    struct pv_process *process = waiter->target->process;
    struct pv_text *object = &waiter->state->object;
    pv_text_cut(object, 0);
    switch (wait->request.kind) {
    case PV_REQUEST_FUTEX:
        find_futex(pass, waiter, wait);
        break;
    case PV_REQUEST_FLOCK:
    case PV_REQUEST_POSIX_LOCK:
    case PV_REQUEST_OFD_LOCK:
        wait->class = PV_WAIT_FOR_FILE_LOCK;
        wait->what = "file lock";
        name_file(process, wait->request.id, object);
        break;
    case PV_REQUEST_CHILD:
    case PV_REQUEST_PIDFD:
        wait->class = PV_WAIT_FOR_CHILD;
        wait->what = "child process";
        break;
    case PV_REQUEST_READ:
    case PV_REQUEST_WRITE:
    case PV_REQUEST_POLL:
        if (process->core ||
            !pv_request_names_pipes(process, waiter->thread->tid, &wait->request, object))
            break;
        wait->class = PV_WAIT_FOR_PIPE;
        wait->what = "pipe";
        break;
    case PV_REQUEST_OTHER:
        break;
    }
}

/* `*has_left` is set if it is known to be elsewhere by now. */
static enum pv_waiter_reading read_once(struct pv_pass *pass, const struct pv_waiter *waiter,
                                        bool *has_left)
{
    const struct pv_inspection *inspection = &waiter->state->inspection;
    const struct pv_tracked_thread *tracked = waiter->thread->attachment;
    waiter->state->wait.class = PV_WAIT_UNREAD;
    if (!pv_inspection_begin(pass, waiter->target, waiter->thread, true))
        return PV_WAITER_MISSED;
    *has_left = pv_waiter_site(&inspection->stack) != tracked->wait_hint.site;
    if (*has_left)
        return PV_WAITER_MISSED;
    struct pv_thread_wait wait = {.sleep = inspection->sleep, .began = pass->time};
    if (inspection->is_asleep)
        wait.request = pv_request_of(&wait.sleep.call);
    pv_address gil = awaited_gil(&inspection->stack, &wait.request);
    /* A thread that gets its lock then waits for the GIL, which is not the wait that was sampled.
     */
    if (gil && !pass->is_dump)
        return PV_WAITER_MISSED;
    if (!gil)
        find_wait(pass, waiter, &wait);
    bool is_read =
        pv_inspection_end(pass, waiter->target, waiter->thread, pv_wait_is_for_holding(&wait));
    if (gil) {
        set_gil(pass, waiter, gil);
        return PV_WAITER_FOUND;
    }
    if (!is_read || !inspection->is_asleep)
        return PV_WAITER_MISSED;
    waiter->state->wait = wait;
    return wait.class == PV_WAIT_UNREAD ? PV_WAITER_NOTHING : PV_WAITER_FOUND;
}

enum pv_waiter_reading pv_waiter_read(struct pv_pass *pass, const struct pv_waiter *waiter,
                                      bool is_patient)
{
    for (bool has_left = false;; nanosleep(&(struct timespec){.tv_nsec = SETTLING_TIME}, NULL)) {
        enum pv_waiter_reading reading = read_once(pass, waiter, &has_left);
        if (reading != PV_WAITER_MISSED || has_left || !is_patient || waiter->thread->saved ||
            pv_clock_now() > pass->patience_end)
            return reading;
    }
}
