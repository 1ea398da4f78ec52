#include "engine/remote/remote.h"

#include "base/alloc.h"
#include "engine/remote/reader.h"

struct remote {
    struct pv_engine engine;
    struct pv_engine_options options;
    struct pv_reader reader;
};

static struct pv_error *start(const struct pv_engine_options *options, struct pv_engine **engine)
{
    struct remote *self = PV_NEW(struct remote);
    self->engine.kind = &pv_remote_engine;
    self->options = *options;
    self->reader.may_pause = !options->nonblocking;
    self->reader.only_if_attached = options->interest == PV_INTEREST_ATTACHED;
    *engine = &self->engine;
    return NULL;
}

static bool is_active(const struct pv_thread *thread)
{
    return thread->activity == PV_ACTIVITY_RUNNING || thread->activity == PV_ACTIVITY_READY;
}

static void capture_thread(struct remote *self, struct pv_subject *subject,
                           struct pv_thread *thread, int64_t time)
{
    if (pv_thread_poll(&subject->threads, thread) == PV_ACTIVITY_ENDED)
        return;
    struct pv_capture capture = {
        .subject = subject,
        .thread = thread,
        .tracked = pv_subject_track(subject, thread),
        .time = time,
        .is_active = is_active(thread),
        .loss = PV_LOSS_NONE,
    };
    capture.tracked->is_captured &= !thread->has_run;
    if (self->options.interest == PV_INTEREST_ACTIVE && !capture.is_active)
        return;
    if (!capture.tracked->is_captured) {
        capture.stack = &self->reader.stack;
        if (!pv_reader_read(&self->reader, subject, thread, &capture.loss)) {
            pv_subject_drop_runtime(subject);
            return;
        }
        capture.tracked->is_captured = thread->activity != PV_ACTIVITY_RUNNING;
    }
    self->options.sink.deliver(self->options.sink.context, &capture);
}

static void capture_from(struct remote *self, struct pv_subject *subject, size_t first,
                         int64_t time)
{
    for (size_t i = first; i < subject->threads.list.count && subject->runtime; i++) {
        capture_thread(self, subject, subject->threads.list.items[i], time);
        pv_pauser_settle(&self->reader.pauser);
    }
}

static void tick(struct pv_engine *engine, struct pv_subject *subject, int64_t time)
{
    struct remote *self = (struct remote *)engine;
    if (!pv_subject_prepare(subject, time))
        return;
    /* Known threads go first: their polls show whether any has made way for a new one. */
    capture_from(self, subject, 0, time);
    capture_from(self, subject, pv_threads_update(&subject->threads), time);
    pv_subject_check_end(subject);
}

static bool needs_attention(const struct pv_engine *engine)
{
    return ((const struct remote *)engine)->reader.pauser.stragglers.count != 0;
}

static void attend(struct pv_engine *engine)
{
    pv_pauser_settle(&((struct remote *)engine)->reader.pauser);
}

static void step_back(struct pv_engine *engine)
{
    pv_pauser_drain(&((struct remote *)engine)->reader.pauser);
}

static void stop(struct pv_engine *engine)
{
    pv_reader_release(&((struct remote *)engine)->reader);
    free(engine);
}

const struct pv_engine_kind pv_remote_engine = {
    .name = "remote",
    .start = start,
    .tick = tick,
    .needs_attention = needs_attention,
    .attend = attend,
    .step_back = step_back,
    .stop = stop,
};
