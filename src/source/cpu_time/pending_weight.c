#include "source/cpu_time/pending_weight.h"

#include <string.h>

#include "base/clock.h"
#include "source/remote/remote.h"

/* A thread that works a tenth of the time is nearly always caught within this. */
#define PATIENCE (3 * PV_SECOND)

void pv_pending_weights_send_unread(const struct pv_pending_weights *pending,
                                    struct pv_capture capture)
{
    struct pv_thread thread = {.tid = capture.target->process->pid};
    memcpy(thread.stat.name, capture.target->process->name, sizeof(thread.stat.name));
    capture.thread = &thread;
    capture.tracked = pv_target_track(capture.target, &thread);
    capture.is_active = true;
    capture.stack = &(struct pv_runtime_stack){0};
    pv_capture_send(&pending->sink, &capture);
    pv_target_untrack(&thread);
}

static struct pv_pending_weight *find(const struct pv_pending_weights *pending,
                                      const struct pv_target *target, pid_t tid)
{
    PV_EACH (entry, &pending->list)
        if (entry->target == target && entry->tid == tid && entry->weight)
            return entry;
    return NULL;
}

/* A sample for which no weight is pending still shows where its thread is. */
static void weigh(void *context, const struct pv_capture *read)
{
    struct pv_pending_weights *pending = context;
    struct pv_capture capture = *read;
    if (capture.kind == PV_CAPTURE_SAMPLE) {
        /* If this becomes a context capture, the next one cannot say "as before". */
        capture.tracked->is_captured = false;
        bool is_at_work = capture.loss != PV_LOSS_THREAD_EXITED && !capture.is_blocked;
        struct pv_pending_weight *entry =
            is_at_work ? find(pending, capture.target, capture.thread->tid) : NULL;
        capture.kind = entry ? PV_CAPTURE_SAMPLE : PV_CAPTURE_CONTEXT;
        capture.weight = entry ? entry->weight : 0;
        if (entry)
            entry->weight = 0;
    }
    if (capture.kind == PV_CAPTURE_SAMPLE || pending->sink.needs.thread_snapshots)
        pending->sink.deliver(pending->sink.context, &capture);
}

void pv_pending_weights_init(struct pv_pending_weights *pending, struct pv_capture_sink sink)
{
    /* Native frames would mean waiting for each thread to get a CPU, and a busy host has hundreds
     * that wait. */
    struct pv_source_options options = {
        .sink = {.deliver = weigh, .context = pending, .needs = sink.needs},
        .interest = PV_INTEREST_RUNNABLE,
        .pausing = PV_PAUSING_NEVER,
    };
    pending->sink = sink;
    pending->remote = pv_remote_source_new(&options);
}

static void send_without_frames(const struct pv_pending_weights *pending, struct pv_target *target,
                                uint32_t weight)
{
    struct pv_capture capture = {
        .target = target, .time = pv_clock_now(), .weight = weight, .loss = PV_LOSS_RUNTIME_UNREAD};
    if (weight)
        pv_pending_weights_send_unread(pending, capture);
}

void pv_pending_weights_add(struct pv_pending_weights *pending, struct pv_target *target, pid_t tid,
                            uint32_t weight)
{
    struct pv_pending_weight *entry = find(pending, target, tid);
    if (!tid)
        send_without_frames(pending, target, weight);
    else if (entry)
        *entry =
            (struct pv_pending_weight){target, tid, entry->weight + weight, entry->since, true};
    else
        PV_PUSH(&pending->list,
                (struct pv_pending_weight){target, tid, weight, pv_clock_now(), true});
}

static void expire(struct pv_pending_weights *pending, const struct pv_target *target,
                   int64_t older_than)
{
    size_t kept = 0;
    PV_EACH (entry, &pending->list) {
        if ((target && entry->target == target) || entry->since < older_than)
            send_without_frames(pending, entry->target, entry->weight);
        else if (entry->weight)
            pending->list.items[kept++] = *entry;
    }
    pending->list.count = kept;
}

void pv_pending_weights_read(struct pv_pending_weights *pending, int64_t now, bool all)
{
    pv_map_clear(&pending->visited);
    PV_EACH (entry, &pending->list) {
        struct pv_target *target = entry->target;
        if ((all || entry->is_fresh) && pv_target_interpreter(target) &&
            (*pv_map_slot(&pending->visited, target->id))++ == 0 &&
            !pv_process_has_surely_execed(target->process))
            pv_remote_source_read(pending->remote, target, now);
        entry->is_fresh = false;
    }
    expire(pending, NULL, now - PATIENCE);
}

void pv_pending_weights_give_up(struct pv_pending_weights *pending, const struct pv_target *target)
{
    expire(pending, target, target ? INT64_MIN : INT64_MAX);
}

void pv_pending_weights_release(struct pv_pending_weights *pending)
{
    pending->remote->kind->free(pending->remote);
    PV_ARRAY_RELEASE(&pending->list);
    pv_map_release(&pending->visited);
}
