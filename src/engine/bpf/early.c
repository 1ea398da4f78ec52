#include "engine/bpf/early.h"

#include <errno.h>
#include <signal.h>

/* Nothing announces that a runtime has started, so a young process without one is watched. */
#define YOUTH PV_SECOND
#define GAP_IN_YOUTH (5 * PV_MILLISECOND)
/* An interpreter starts within this time, and a program may be over soon after. */
#define START_TIME (50 * PV_MILLISECOND)
#define GAP_AT_START (400 * PV_MICROSECOND)
/* Until the loader has mapped libpython, a Python looks like any other program. */
#define LOADING_TIME (3 * PV_MILLISECOND)

static bool is_of(const struct pv_held_sample *held, const struct pv_subject *subject)
{
    return (pid_t)held->sample.head.pid == subject->process->pid;
}

static bool is_starting(const struct pv_watch *watch, int64_t now)
{
    const struct pv_subject *subject = watch->subject;
    int64_t age = now - subject->image_seen_at;
    return !subject->runtime && !watch->has_outlived_runtime &&
           age < (pv_subject_has_python(subject) ? START_TIME : LOADING_TIME);
}

static bool has_open_question(const struct pv_intake *intake, const struct pv_subject *subject)
{
    PV_EACH (held, &intake->held)
        if (is_of(held, subject) && !held->had_no_runtime)
            return true;
    return false;
}

void pv_early_hasten_search(const struct pv_intake *intake, struct pv_watch *watch, int64_t now)
{
    struct pv_subject *subject = watch->subject;
    if (subject->runtime || now - subject->image_seen_at >= START_TIME)
        return;
    bool is_due = is_starting(watch, now) && now - subject->searched_at >= GAP_AT_START;
    if (is_due || has_open_question(intake, subject)) {
        subject->next_search = 0;
        subject->ran_since_search = true;
    }
}

static void deliver(struct pv_intake *intake, struct pv_watch *watch,
                    const struct pv_held_sample *held)
{
    const struct pv_bpf_early_sample *early = &held->sample;
    struct pv_bpf_sample sample = {
        .head = early->head, .time = early->time, .tid = early->tid, .inner_tid = early->inner_tid};
    memcpy(sample.name, early->name, sizeof(sample.name));
    bool is_whole = held->had_no_runtime && !watch->subject->space;
    pv_intake_take_sample(intake, watch, pv_cursor_over(&sample, sizeof(sample)),
                          is_whole ? PV_LOSS_NONE : PV_LOSS_FOUND_LATE);
    /* No tick has counted that time, so it is not to be set against those that come. */
    struct pv_thread *thread = pv_map_pointer(&watch->subject->threads.by_tid, early->tid);
    if (thread)
        pv_subject_track(watch->subject, thread)->owed = 0;
}

/* False if it is to be held on. */
static bool settle(struct pv_intake *intake, struct pv_watch *watch, struct pv_held_sample *held,
                   int64_t now)
{
    const struct pv_subject *subject = watch->subject;
    int64_t time = (int64_t)held->sample.time;
    held->had_no_runtime |=
        !subject->runtime && (subject->searched_at > time || watch->has_outlived_runtime);
    bool is_wanted = pv_subject_has_python(subject) || watch->has_outlived_runtime;
    if (subject->runtime || subject->space ||
        (is_wanted && (held->had_no_runtime || subject->has_ended))) {
        deliver(intake, watch, held);
        return true;
    }
    /* A search of another program's data is not made often, and its last may be long past. */
    bool is_not_python =
        held->had_no_runtime || (pv_subject_is_launcher(subject) &&
                                 subject->searched_at - subject->image_seen_at >= LOADING_TIME);
    if (subject->has_ended && !is_not_python)
        intake->sink.lose(intake->sink.context, PV_LOSS_PROGRAM_GONE, 1);
    return subject->has_ended || (held->had_no_runtime && now - time >= START_TIME);
}

int64_t pv_early_settle(struct pv_intake *intake, struct pv_watch *watch, int64_t now)
{
    const struct pv_subject *subject = watch->subject;
    watch->has_outlived_runtime &= !subject->runtime && watch->image == subject->image;
    size_t kept = 0;
    PV_EACH (held, &intake->held)
        if (!is_of(held, subject) || !settle(intake, watch, held, now))
            intake->held.items[kept++] = *held;
    intake->held.count = kept;

    watch->is_young = !subject->runtime && now - subject->image_seen_at < YOUTH;
    if (!watch->is_young || subject->has_ended)
        return INT64_MAX;
    return is_starting(watch, now) ? GAP_AT_START : GAP_IN_YOUTH;
}

static void count_untaken(struct pv_intake *intake, const struct pv_held_sample *held)
{
    pid_t pid = (pid_t)held->sample.head.pid;
    const struct pv_watch *watch = pv_map_pointer(&intake->watches.by_pid, (uint64_t)pid);
    if (watch && pv_subject_is_launcher(watch->subject))
        return;
    bool is_gone = kill(pid, 0) != 0 && errno == ESRCH;
    intake->sink.lose(intake->sink.context, is_gone ? PV_LOSS_PROGRAM_GONE : PV_LOSS_FOUND_LATE, 1);
}

void pv_early_expire(struct pv_intake *intake, int64_t time)
{
    size_t kept = 0;
    PV_EACH (held, &intake->held) {
        if ((int64_t)held->sample.time < time)
            count_untaken(intake, held);
        else
            intake->held.items[kept++] = *held;
    }
    intake->held.count = kept;
}
