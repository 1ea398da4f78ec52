#include "engine/subject.h"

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

struct pv_tracked_thread *pv_subject_track(struct pv_subject *subject, struct pv_thread *thread)
{
    if (!thread->attachment)
        thread->attachment = PV_NEW(struct pv_tracked_thread);
    struct pv_tracked_thread *tracked = thread->attachment;
    if (!tracked->in_runtime && subject->runtime) {
        tracked->is_captured = false;
        tracked->language = subject->runtime->language;
        tracked->in_runtime = tracked->language->new_thread(thread);
    }
    return tracked;
}

static void search_soon(struct pv_subject *subject)
{
    subject->image_seen_at = pv_clock_now();
    subject->next_search = 0;
    subject->ran_since_search = true;
}

void pv_subject_drop_runtime(struct pv_subject *subject)
{
    PV_EACH (thread, &subject->threads.list)
        if ((*thread)->attachment)
            leave_runtime((*thread)->attachment);
    if (subject->runtime)
        subject->runtime->language->free(subject->runtime);
    subject->runtime = NULL;
    subject->runtime_module = 0;
    search_soon(subject);
}

static void make_space(struct pv_subject *subject, struct pv_modules *modules)
{
    subject->space = pv_address_space_new(modules, subject->process);
    subject->jit = pv_jit_new(subject->space, &subject->host);
}

static void start_image(struct pv_subject *subject)
{
    pv_threads_init(&subject->threads, subject->process, free_tracked);
    if (subject->modules)
        make_space(subject, subject->modules);
    search_soon(subject);
}

static void end_image(struct pv_subject *subject)
{
    pv_threads_release(&subject->threads);
    pv_jit_free_at(&subject->jit);
    pv_address_space_free_at(&subject->space);
    subject->host = (struct pv_jit_host){0};
    subject->was_advised = false;
    pv_address_space_free_at(&subject->own_space);
}

struct pv_subject *pv_subject_new(struct pv_process *process, struct pv_modules *modules)
{
    struct pv_subject *subject = PV_NEW(struct pv_subject);
    subject->process = process;
    subject->modules = modules;
    start_image(subject);
    return subject;
}

struct pv_error *pv_subject_open(pid_t pid, struct pv_modules *modules, struct pv_subject **opened)
{
    struct pv_process *process = NULL;
    struct pv_error *error = pv_process_open(pid, &process);
    if (error)
        return pv_access_explain(error, pid);
    *opened = pv_subject_new(process, modules);
    return NULL;
}

void pv_subject_free(struct pv_subject *subject)
{
    pv_subject_drop_runtime(subject);
    end_image(subject);
    pv_modules_free_at(&subject->own_modules);
    pv_process_free(subject->process);
    pv_error_free(subject->no_runtime);
    free(subject->notes);
    free(subject->task_notes);
    free(subject->description);
    free(subject);
}

void pv_subject_drop_notes(struct pv_subject *subject)
{
    PV_EACH (thread, &subject->threads.list) {
        struct pv_tracked_thread *tracked = (*thread)->attachment;
        if (tracked && tracked->notes) {
            tracked->free_notes(PV_TAKE(tracked->notes));
            tracked->is_captured = false;
        }
    }
    free(PV_TAKE(subject->notes));
    free(PV_TAKE(subject->task_notes));
}

static void set_reason(struct pv_subject *subject, struct pv_error *error)
{
    pv_error_free(subject->no_runtime);
    subject->no_runtime = error ? pv_access_explain(error, subject->process->pid) : NULL;
}

/* False while the process cannot be read: in mid-exec, running a setuid program, or gone. */
static bool follow_exec(struct pv_subject *subject)
{
    if (!pv_process_has_execed(subject->process))
        return true;
    pv_subject_drop_runtime(subject);
    struct pv_error *error = pv_process_read_exec_info(subject->process);
    if (error) {
        /* That it has ended says less than why it had no runtime before. */
        if (error->status == PV_GONE && subject->no_runtime)
            pv_error_free(error);
        else
            set_reason(subject, error);
        return false;
    }
    end_image(subject);
    start_image(subject);
    subject->image++;
    return true;
}

void pv_subject_review(struct pv_subject *subject)
{
    bool has_live_thread = false;
    PV_EACH (thread, &subject->threads.list) {
        has_live_thread |= (*thread)->activity != PV_ACTIVITY_ENDED;
        subject->ran_since_search |= (*thread)->has_run;
    }
    subject->has_ended = !has_live_thread && !pv_process_find_reader(subject->process);
}

static void find_runtime_module(struct pv_subject *subject, struct pv_address_space *space)
{
    if (!subject->runtime || subject->runtime_module)
        return;
    uint64_t within;
    const struct pv_module *module =
        pv_address_space_locate(space, subject->runtime->interpreter_code.code, &within);
    subject->runtime_module = module ? pv_module_id(module) : 0;
}

static struct pv_address_space *own_space(struct pv_subject *subject)
{
    if (!subject->own_modules)
        subject->own_modules = pv_modules_new();
    if (!subject->own_space)
        subject->own_space = pv_address_space_new(subject->own_modules, subject->process);
    return subject->own_space;
}

/* When the runtime was found, the space may not yet have heard of its library. */
struct pv_address_space *pv_subject_code(struct pv_subject *subject)
{
    struct pv_address_space *space = subject->space ?: own_space(subject);
    find_runtime_module(subject, space);
    return space;
}

/* Python's frames are not to change because it has loaded a JVM. */
static void welcome_host(struct pv_subject *subject)
{
    if (!subject->space && subject->runtime) {
        subject->host = (struct pv_jit_host){0};
        return;
    }
    if (!subject->space)
        make_space(subject, subject->host_modules);
    pv_address_space_set_hints(subject->space, subject->host.steering);
}

static void search(struct pv_subject *subject, int64_t now)
{
    int64_t start = pv_clock_read(CLOCK_THREAD_CPUTIME_ID);
    int64_t began = pv_clock_now();
    struct pv_error *error =
        pv_runtime_detect(&subject->threads, subject->skips_runtimes ? NULL : &subject->runtime,
                          subject->space || subject->host_modules ? &subject->host : NULL);
    if (subject->host.language)
        welcome_host(subject);
    if (subject->runtime && !subject->space && subject->runtime_modules)
        make_space(subject, subject->runtime_modules);
    /* A process that exits meanwhile has nothing mapped, and would pass for one without Python. */
    if (error && (error->status == PV_GONE || pv_process_has_execed(subject->process))) {
        pv_error_free(error);
    } else {
        set_reason(subject, error);
        subject->searched_at = began;
    }
    if (subject->runtime && subject->watches_collector)
        subject->runtime->language->watch_collector(subject->runtime);

    subject->ran_since_search = false;
    int64_t cost = pv_clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
    int64_t gap = PV_MIN((now - subject->image_seen_at) / SEARCH_SPACING, LONGEST_SEARCH_GAP);
    subject->next_search = now + PV_MAX(gap, cost * SEARCH_SPACING);
}

void pv_subject_search(struct pv_subject *subject)
{
    search(subject, pv_clock_now());
    if (subject->space)
        find_runtime_module(subject, subject->space);
}

bool pv_subject_prepare(struct pv_subject *subject, int64_t now)
{
    bool is_readable = follow_exec(subject);
    if (!subject->runtime && is_readable && subject->ran_since_search &&
        now >= subject->next_search)
        search(subject, now);
    if (subject->space) {
        pv_address_space_expire(subject->space);
        find_runtime_module(subject, subject->space);
    }
    if (subject->runtime || (subject->space && is_readable))
        return true;
    pv_threads_update(&subject->threads);
    PV_EACH (thread, &subject->threads.list)
        pv_thread_poll(&subject->threads, *thread);
    pv_subject_review(subject);
    return false;
}
