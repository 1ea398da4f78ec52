#include "source/target.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "host/access.h"

/* A process that stays without a runtime is searched less and less often: after a tenth of its
 * age so far, at least once a second, and never for more than a tenth of the time. */
#define SEARCH_SPACING 10
#define LONGEST_SEARCH_GAP PV_SECOND

static void leave_runtime(struct pv_tracked_thread *tracked)
{
    if (tracked->in_runtime)
        tracked->language->free_thread(PV_TAKE(tracked->in_runtime));
    tracked->is_captured = false;
}

static void free_tracked(void *attachment)
{
    struct pv_tracked_thread *tracked = attachment;
    leave_runtime(tracked);
    pv_switch_event_free(tracked->switches);
    pv_timer_event_free(tracked->timer);
    PV_ARRAY_RELEASE(&tracked->account.missed);
    if (tracked->notes)
        tracked->free_notes(tracked->notes);
    free(tracked);
}

struct pv_tracked_thread *pv_target_track(struct pv_target *target, struct pv_thread *thread)
{
    if (!thread->attachment)
        thread->attachment = PV_NEW(struct pv_tracked_thread);
    struct pv_tracked_thread *tracked = thread->attachment;
    if (!tracked->in_runtime && target->runtime) {
        tracked->is_captured = false;
        tracked->language = target->runtime->language;
        tracked->in_runtime = tracked->language->new_thread(thread);
    }
    return tracked;
}

static void search_soon(struct pv_target *target)
{
    target->image_seen_at = pv_clock_now();
    target->next_search = 0;
    target->ran_since_search = true;
}

void pv_target_drop_runtime(struct pv_target *target)
{
    PV_EACH (thread, &target->threads.list)
        if ((*thread)->attachment)
            leave_runtime((*thread)->attachment);
    if (target->runtime)
        target->runtime->language->free(target->runtime);
    target->runtime = NULL;
    target->runtime_module = 0;
    search_soon(target);
}

static void make_space(struct pv_target *target, struct pv_modules *modules)
{
    target->space = pv_address_space_new(modules, target->process);
    target->jit = pv_jit_new(target->space, &target->host);
}

static void start_image(struct pv_target *target)
{
    pv_threads_init(&target->threads, target->process, free_tracked);
    if (target->modules)
        make_space(target, target->modules);
    search_soon(target);
}

static void end_image(struct pv_target *target)
{
    pv_threads_release(&target->threads);
    pv_jit_free_at(&target->jit);
    pv_address_space_free_at(&target->space);
    target->host = (struct pv_jit_host){0};
    target->was_advised = false;
    pv_address_space_free_at(&target->own_space);
}

struct pv_target *pv_target_new(struct pv_process *process, struct pv_modules *modules)
{
    struct pv_target *target = PV_NEW(struct pv_target);
    target->process = process;
    target->modules = modules;
    start_image(target);
    return target;
}

struct pv_error *pv_target_open(pid_t pid, struct pv_modules *modules, struct pv_target **opened)
{
    struct pv_process *process = NULL;
    struct pv_error *error = pv_process_open(pid, &process);
    if (error)
        return pv_access_explain(error, pid);
    *opened = pv_target_new(process, modules);
    return NULL;
}

void pv_target_free(struct pv_target *target)
{
    pv_target_drop_runtime(target);
    end_image(target);
    pv_modules_free_at(&target->own_modules);
    pv_process_free(target->process);
    pv_error_free(target->no_runtime);
    free(target->notes);
    free(target->task_notes);
    free(target->description);
    free(target);
}

void pv_target_drop_notes(struct pv_target *target)
{
    PV_EACH (thread, &target->threads.list) {
        struct pv_tracked_thread *tracked = (*thread)->attachment;
        if (tracked && tracked->notes) {
            tracked->free_notes(PV_TAKE(tracked->notes));
            tracked->is_captured = false;
        }
    }
    free(PV_TAKE(target->notes));
    free(PV_TAKE(target->task_notes));
}

static void set_reason(struct pv_target *target, struct pv_error *error)
{
    pv_error_free(target->no_runtime);
    target->no_runtime = error ? pv_access_explain(error, target->process->pid) : NULL;
}

/* False while the process cannot be read: in mid-exec, running a setuid program, or gone. */
static bool follow_exec(struct pv_target *target)
{
    if (!pv_process_has_execed(target->process))
        return true;
    pv_target_drop_runtime(target);
    struct pv_error *error = pv_process_read_exec_info(target->process);
    if (error) {
        /* That it has ended says less than why it had no runtime before. */
        if (error->status == PV_GONE && target->no_runtime)
            pv_error_free(error);
        else
            set_reason(target, error);
        return false;
    }
    end_image(target);
    start_image(target);
    target->image++;
    return true;
}

void pv_target_review(struct pv_target *target)
{
    bool has_live_thread = false;
    PV_EACH (thread, &target->threads.list) {
        has_live_thread |= (*thread)->activity != PV_ACTIVITY_ENDED;
        target->ran_since_search |= (*thread)->has_run;
    }
    target->has_ended = !has_live_thread && !pv_process_find_reader(target->process);
}

static void find_runtime_module(struct pv_target *target, struct pv_address_space *space)
{
    if (!target->runtime || target->runtime_module)
        return;
    uint64_t within;
    const struct pv_module *module =
        pv_address_space_locate(space, target->runtime->interpreter_code.code, &within);
    target->runtime_module = module ? pv_module_id(module) : 0;
}

static struct pv_address_space *own_space(struct pv_target *target)
{
    if (!target->own_modules)
        target->own_modules = pv_modules_new();
    if (!target->own_space)
        target->own_space = pv_address_space_new(target->own_modules, target->process);
    return target->own_space;
}

/* When the runtime was found, the space may not yet have work of its library. */
struct pv_address_space *pv_target_code(struct pv_target *target)
{
    struct pv_address_space *space = target->space ?: own_space(target);
    find_runtime_module(target, space);
    return space;
}

/* Python's frames are not to change because it has loaded a JVM. */
static void welcome_host(struct pv_target *target)
{
    if (!target->space && target->runtime) {
        target->host = (struct pv_jit_host){0};
        return;
    }
    if (!target->space)
        make_space(target, target->host_modules);
    pv_address_space_set_hints(target->space, target->host.steering);
}

static void search(struct pv_target *target, int64_t now)
{
    int64_t start = pv_clock_read(CLOCK_THREAD_CPUTIME_ID);
    int64_t began = pv_clock_now();
    struct pv_error *error =
        pv_runtime_detect(&target->threads, target->skips_runtimes ? NULL : &target->runtime,
                          target->space || target->host_modules ? &target->host : NULL);
    if (target->host.language)
        welcome_host(target);
    if (target->runtime && !target->space && target->runtime_modules)
        make_space(target, target->runtime_modules);
    /* A process that exits meanwhile has nothing mapped, and would pass for one without Python. */
    if (error && (error->status == PV_GONE || pv_process_has_execed(target->process))) {
        pv_error_free(error);
    } else {
        set_reason(target, error);
        target->searched_at = began;
    }
    if (target->runtime && target->watches_collector)
        target->runtime->language->watch_collector(target->runtime);

    target->ran_since_search = false;
    int64_t cost = pv_clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
    int64_t gap = PV_MIN((now - target->image_seen_at) / SEARCH_SPACING, LONGEST_SEARCH_GAP);
    target->next_search = now + PV_MAX(gap, cost * SEARCH_SPACING);
}

void pv_target_search(struct pv_target *target)
{
    search(target, pv_clock_now());
    if (target->space)
        find_runtime_module(target, target->space);
}

bool pv_target_prepare(struct pv_target *target, int64_t now)
{
    bool is_readable = follow_exec(target);
    if (!target->runtime && is_readable && target->ran_since_search && now >= target->next_search)
        search(target, now);
    if (target->space) {
        pv_address_space_expire(target->space);
        find_runtime_module(target, target->space);
    }
    if (target->runtime || (target->space && is_readable))
        return true;
    pv_threads_update(&target->threads);
    PV_EACH (thread, &target->threads.list)
        pv_thread_poll(&target->threads, *thread);
    pv_target_review(target);
    return false;
}
