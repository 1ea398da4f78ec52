#include "recorder/stuck/process_watch.h"

#include "base/log.h"
#include "recorder/dump.h"
#include "sampler/descendants.h"
#include "sampler/rank.h"

enum {
    FOLLOWED_LIMIT = 8,
    /* A thread's frames are examined after this part of the limit. A thread that it has joined is
     * followed only from then on. */
    EXAMINATION_PARTS = 4,
};

static struct pv_thread *find_thread(struct pv_target *target, pid_t tid)
{
    if (!pv_map_find(&target->threads.by_tid, (uint64_t)tid))
        pv_threads_update(&target->threads);
    return pv_map_pointer(&target->threads.by_tid, (uint64_t)tid);
}

static void follow_only(struct pv_process_watch *watch, size_t count)
{
    while (watch->threads.count > count)
        pv_stay_release(&watch->threads.items[--watch->threads.count].stay);
}

/* pitviper is one of them if the program has started it. */
static void list_descendants(const struct pv_target *target, pv_pids *found)
{
    PV_AUTO(pv_map) skipped = {0};
    pv_map_slot(&skipped, (uint64_t)getpid());
    pv_descendants_list((struct pv_descendant_search){target->process->pid, .skipped = &skipped},
                        found);
}

static bool is_rank(struct pv_process_watch *watch)
{
    if (!watch->is_rank_read) {
        PV_AUTO(pv_rank_finder) finder = {0};
        struct pv_rank rank = pv_rank_find(&finder, watch->target->process);
        watch->is_rank = rank.is_known && !rank.is_inherited;
        watch->is_rank_read = true;
    }
    return watch->is_rank;
}

static bool is_launcher(struct pv_target *target)
{
    PV_AUTO(pv_rank_finder) finder = {0};
    return pv_rank_is_launcher(&finder, target->process);
}

/* These checks cost more, so they wait until it would be taken for stuck. */
static bool is_idle(struct pv_process_watch *watch, const struct pv_thread *thread,
                    enum pv_purpose purpose)
{
    if (purpose == PV_PURPOSE_MESSAGE && !is_rank(watch))
        return true;
    PV_AUTO_ARRAY pv_pids descendants = {0};
    list_descendants(watch->target, &descendants);
    if (purpose == PV_PURPOSE_THREADS)
        return descendants.count > 0;
    purpose = pv_purpose_by_call(watch->target, thread, descendants.items, descendants.count);
    return purpose == PV_PURPOSE_IDLE || (purpose == PV_PURPOSE_MESSAGE && !is_rank(watch)) ||
           (descendants.count && is_launcher(watch->target));
}

/* The thread of the same process that it has joined, or that runs its future; or 0. It takes a dump
 * to tell. */
static pid_t find_awaited(const struct pv_target *target, pid_t tid)
{
    pid_t pid = target->process->pid;
    struct pv_sampler_options options = {
        .engine = "remote",
        .mode = PV_MODE_WALL,
        .is_dump = true,
        .nonblocking = true,
        .no_attribution = true,
        .resolver.notes_blocked_calls = true,
    };
    PV_AUTO(pv_profile) profile;
    pv_profile_init(&profile, PV_DETAIL_TIMELINE);
    size_t failures;
    pv_error_free(pv_dump_take(&pid, 1, &options, &profile, &failures));
    PV_EACH (thread, &profile.threads)
        if (thread->tid == tid && thread->wait.owner_pid == pid)
            return thread->wait.owner_tid;
    return 0;
}

static bool is_followed(const struct pv_process_watch *watch, pid_t tid)
{
    PV_EACH (followed, &watch->threads)
        if (followed->tid == tid)
            return true;
    return false;
}

static void examine(struct pv_process_watch *watch, struct pv_stay_context *context, size_t index,
                    struct pv_thread *thread)
{
    struct pv_followed_thread *followed = &watch->threads.items[index];
    if (!pv_stay_read_stack(context, watch->target, thread))
        return;
    followed->is_examined = true;
    followed->purpose = pv_purpose_by_frames(&context->stack);
    if (followed->purpose != PV_PURPOSE_THREADS || watch->threads.count == FOLLOWED_LIMIT)
        return;
    pid_t awaited = find_awaited(watch->target, thread->tid);
    if (is_followed(watch, awaited))
        followed->purpose = PV_PURPOSE_NONE;
    else if (awaited)
        PV_PUSH(&watch->threads, (struct pv_followed_thread){.tid = awaited});
}

/* Threads that have come or gone count too, as they may be too brief to be seen running. */
static bool have_others_run(struct pv_process_watch *watch)
{
    struct pv_threads *threads = &watch->target->threads;
    pv_threads_update(threads);
    bool has_run = threads->has_changed;
    PV_EACH (thread, &threads->list)
        if (!is_followed(watch, (*thread)->tid) &&
            pv_thread_poll(threads, *thread) != PV_ACTIVITY_ENDED)
            has_run |= (*thread)->has_run;
    return has_run;
}

static bool has_faulted(struct pv_target *target, struct pv_followed_thread *followed)
{
    struct pv_thread *thread = find_thread(target, followed->tid);
    uint64_t before = followed->faults;
    struct pv_stat stat;
    if (thread && pv_thread_read_stat(&target->threads, thread, &stat))
        followed->faults = stat.faults;
    return followed->faults != before;
}

/* For the last thread that is followed. */
static bool judge(struct pv_process_watch *watch, struct pv_stay_context *context, int64_t *due)
{
    struct pv_followed_thread *followed = &watch->threads.items[watch->threads.count - 1];
    if (!followed->is_examined || followed->purpose == PV_PURPOSE_IDLE)
        return false;
    if ((followed->purpose == PV_PURPOSE_THREADS && have_others_run(watch)) ||
        (followed->purpose == PV_PURPOSE_LIBRARY && has_faulted(watch->target, followed)))
        followed->progress_at = pv_clock_now();
    int64_t since = PV_MAX(followed->stay.since, followed->progress_at);
    if (pv_clock_now() < since + context->limit) {
        *due = PV_MIN(*due, since + context->limit);
        return false;
    }
    struct pv_thread *thread = find_thread(watch->target, followed->tid);
    if (thread && is_idle(watch, thread, followed->purpose))
        followed->purpose = PV_PURPOSE_IDLE;
    else if (thread && pv_stay_update(&followed->stay, context, watch->target, thread))
        return pv_stay_confirm(&followed->stay, context, watch->target, thread);
    else
        followed->is_examined = false;
    return false;
}

/* Without an interpreter there is nothing to follow. */
static bool prepare(struct pv_process_watch *watch)
{
    struct pv_target *target = watch->target;
    bool has_interpreter = pv_target_prepare(target, pv_clock_now());
    watch->has_had_interpreter |= has_interpreter;
    if (!has_interpreter || watch->image != target->image) {
        pv_process_watch_restart(watch);
        watch->image = target->image;
        watch->is_rank_read = false;
    }
    const struct pv_error *reason = target->no_runtime;
    if (!has_interpreter && reason && !target->was_reported &&
        (reason->status == PV_UNSUPPORTED || reason->status == PV_DENIED)) {
        pv_log_note("not watching process %d: %s", target->process->pid, reason->message);
        target->was_reported = true;
    }
    if (has_interpreter && !watch->threads.count)
        PV_PUSH(&watch->threads, (struct pv_followed_thread){.tid = target->process->pid});
    return has_interpreter;
}

bool pv_process_watch_poll(struct pv_process_watch *watch, struct pv_stay_context *context,
                           int64_t *due)
{
    if (!prepare(watch))
        return false;
    for (size_t i = 0; i < watch->threads.count; i++) {
        struct pv_followed_thread *followed = &watch->threads.items[i];
        struct pv_thread *thread = find_thread(watch->target, followed->tid);
        if (!thread)
            pv_stay_release(&followed->stay);
        if (!thread || !pv_stay_update(&followed->stay, context, watch->target, thread)) {
            followed->is_examined = false;
            follow_only(watch, i + 1);
        } else if (!followed->is_examined &&
                   pv_stay_has_lasted(&followed->stay, context->limit / EXAMINATION_PARTS,
                                      pv_clock_now())) {
            examine(watch, context, i, thread);
        }
    }
    return judge(watch, context, due);
}

static void add_place(struct pv_target *target, pid_t tid, struct pv_stay_context *context,
                      struct pv_text *text)
{
    struct pv_thread *thread = find_thread(target, tid);
    if (!thread || !pv_stay_read_stack(context, target, thread))
        return;
    struct pv_runtime *runtime = context->stack.thread->runtime;
    struct pv_source_place place;
    if (runtime->kind->frames->describe(runtime, context->stack.frames.items, &place))
        pv_text_printf(text, ", at %s (%s:%d)", place.function, pv_base_name(place.file),
                       place.line);
}

void pv_process_watch_describe(struct pv_process_watch *watch, struct pv_stay_context *context,
                               struct pv_text *text)
{
    struct pv_target *target = watch->target;
    const struct pv_followed_thread *main = watch->threads.items;
    PV_AUTO(pv_rank_finder) finder = {0};
    struct pv_rank rank = pv_rank_find(&finder, target->process);
    pv_text_printf(text, "process %d", target->process->pid);
    if (rank.is_known)
        pv_text_printf(text, " (%srank %d)", rank.is_inherited ? "of " : "", rank.number);
    bool is_inferred = watch->threads.items[watch->threads.count - 1].stay.is_inferred;
    pv_text_printf(text, " %s been in one call for %.1f s", is_inferred ? "seems to have" : "has",
                   (double)(pv_clock_now() - main->stay.since) / PV_SECOND);
    add_place(target, main->tid, context, text);
    if (is_inferred)
        pv_text_add(text, "; without perf events, a long call that is repeated can look the same");
}

void pv_process_watch_restart(struct pv_process_watch *watch)
{
    follow_only(watch, 0);
}

void pv_process_watch_release(struct pv_process_watch *watch)
{
    pv_process_watch_restart(watch);
    PV_ARRAY_RELEASE(&watch->threads);
    pv_target_free_at(&watch->target);
}
