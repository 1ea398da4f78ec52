#include "source/bpf/early.h"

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

static bool is_of(const struct pv_held_sample *held, const struct pv_target *target)
{
    return (pid_t)held->sample.head.pid == target->process->pid;
}

static bool is_starting(const struct pv_bpf_target *entry, int64_t now)
{
    const struct pv_target *target = entry->target;
    int64_t age = now - target->image_seen_at;
    return !pv_target_interpreter(target) && !entry->has_outlived_runtime &&
           age < (pv_target_loads_interpreter(target) ? START_TIME : LOADING_TIME);
}

static bool has_undecided_sample(const struct pv_bpf_receiver *receiver,
                                 const struct pv_target *target)
{
    PV_EACH (held, &receiver->held)
        if (is_of(held, target) && !held->had_no_runtime)
            return true;
    return false;
}

void pv_early_hasten_search(const struct pv_bpf_receiver *receiver, struct pv_bpf_target *entry,
                            int64_t now)
{
    struct pv_target *target = entry->target;
    if (pv_target_interpreter(target) || now - target->image_seen_at >= START_TIME)
        return;
    bool is_due = is_starting(entry, now) && now - target->detection.searched_at >= GAP_AT_START;
    if (is_due || has_undecided_sample(receiver, target))
        pv_detection_hasten(&target->detection);
}

static void deliver(struct pv_bpf_receiver *receiver, struct pv_bpf_target *entry,
                    const struct pv_held_sample *held)
{
    const struct pv_bpf_early_sample *early = &held->sample;
    struct pv_bpf_sample sample = {
        .head = early->head, .time = early->time, .tid = early->tid, .inner_tid = early->inner_tid};
    memcpy(sample.name, early->name, sizeof(sample.name));
    bool is_whole = held->had_no_runtime && !entry->target->shows_native;
    pv_bpf_receiver_take_sample(receiver, entry, &sample,
                                is_whole ? PV_LOSS_NONE : PV_LOSS_FOUND_LATE);
    /* No tick has counted that time, so it is not to be set against those that come. */
    struct pv_thread *thread = pv_map_pointer(&entry->target->threads.by_tid, early->tid);
    if (thread)
        pv_target_track(entry->target, thread)->unsampled_ticks = 0;
}

/* False if it is to be held on. */
static bool settle(struct pv_bpf_receiver *receiver, struct pv_bpf_target *entry,
                   struct pv_held_sample *held, int64_t now)
{
    const struct pv_target *target = entry->target;
    int64_t time = (int64_t)held->sample.time;
    held->had_no_runtime |= !pv_target_interpreter(target) &&
                            (target->detection.searched_at > time || entry->has_outlived_runtime);
    bool is_wanted = pv_target_loads_interpreter(target) || entry->has_outlived_runtime;
    if (pv_target_has_frames(target) ||
        (is_wanted && (held->had_no_runtime || target->has_ended))) {
        deliver(receiver, entry, held);
        return true;
    }
    /* A launcher is searched only now and then, so no search may have followed this sample. */
    bool is_not_python = held->had_no_runtime ||
                         (pv_target_is_launcher(target) &&
                          target->detection.searched_at - target->image_seen_at >= LOADING_TIME);
    if (target->has_ended && !is_not_python)
        receiver->sink.lose(receiver->sink.context, PV_LOSS_PROGRAM_GONE, 1);
    return target->has_ended || (held->had_no_runtime && now - time >= START_TIME);
}

int64_t pv_early_settle(struct pv_bpf_receiver *receiver, struct pv_bpf_target *entry, int64_t now)
{
    const struct pv_target *target = entry->target;
    entry->has_outlived_runtime &= !pv_target_interpreter(target) && entry->image == target->image;
    size_t kept = 0;
    PV_EACH (held, &receiver->held)
        if (!is_of(held, target) || !settle(receiver, entry, held, now))
            receiver->held.items[kept++] = *held;
    receiver->held.count = kept;

    entry->is_young = !pv_target_interpreter(target) && now - target->image_seen_at < YOUTH;
    if (!entry->is_young || target->has_ended)
        return INT64_MAX;
    return is_starting(entry, now) ? GAP_AT_START : GAP_IN_YOUTH;
}

static void count_untaken(struct pv_bpf_receiver *receiver, const struct pv_held_sample *held)
{
    pid_t pid = (pid_t)held->sample.head.pid;
    const struct pv_bpf_target *entry =
        pv_map_pointer(&receiver->process_map.by_pid, (uint64_t)pid);
    if (entry && pv_target_is_launcher(entry->target))
        return;
    bool is_gone = kill(pid, 0) != 0 && errno == ESRCH;
    receiver->sink.lose(receiver->sink.context, is_gone ? PV_LOSS_PROGRAM_GONE : PV_LOSS_FOUND_LATE,
                        1);
}

void pv_early_expire(struct pv_bpf_receiver *receiver, int64_t time)
{
    size_t kept = 0;
    PV_EACH (held, &receiver->held) {
        if ((int64_t)held->sample.time < time)
            count_untaken(receiver, held);
        else
            receiver->held.items[kept++] = *held;
    }
    receiver->held.count = kept;
}
