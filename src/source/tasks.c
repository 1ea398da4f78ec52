#include "source/tasks.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"

enum {
    /* Reading tasks gets this small a share of time, so that threads keep their rate. */
    READING_SPACING = 20,
    /* Over about so many readings their cost is averaged. */
    COST_MEMORY = 4,
};

struct task_source {
    struct pv_source source;
    struct pv_capture_sink sink;
    struct pv_runtime_tasks tasks;
    bool has_refused;
};

static void read_runtime(struct task_source *self, struct pv_capture capture)
{
    capture.tasks_runtime->kind->tasks->read(capture.tasks_runtime, &self->tasks);
    if (pv_text_length(&self->tasks.refusal) && !self->has_refused) {
        pv_log_note("process %d: cannot read the tasks of %s", capture.target->process->pid,
                    pv_text_string(&self->tasks.refusal));
        self->has_refused = true;
    }
    capture.tasks = &self->tasks;
    self->sink.deliver(self->sink.context, &capture);
}

static void visit(struct pv_source *source, struct pv_target *target, const struct pv_step *step)
{
    struct task_source *self = (struct task_source *)source;
    if (!step->is_tick || !pv_target_interpreter(target) || target->has_ended ||
        !target->threads.list.count)
        return;
    struct pv_capture capture = {PV_CAPTURE_TASKS, target, .time = step->time};
    if (step->time < target->tasks_due) {
        self->sink.deliver(self->sink.context, &capture);
        return;
    }

    int64_t began = pv_clock_read(CLOCK_THREAD_CPUTIME_ID);
    PV_EACH (thread, &target->threads.list)
        pv_target_track(target, *thread);
    PV_EACH (runtime, &target->runtimes) {
        capture.tasks_runtime = *runtime;
        if ((*runtime)->kind->tasks)
            read_runtime(self, capture);
    }
    int64_t cost = pv_clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
    /* How long it stands is settled beforehand, or moments with many tasks would weigh too much. */
    target->tasks_due = step->time + target->tasks_cost * READING_SPACING;
    target->tasks_cost += (cost - target->tasks_cost) / COST_MEMORY;
}

static void free_source(struct pv_source *source)
{
    pv_runtime_tasks_release(&((struct task_source *)source)->tasks);
    free(source);
}

struct pv_source *pv_task_source_new(const struct pv_source_options *options)
{
    static const struct pv_source_kind kind = {.visit = visit, .free = free_source};
    struct task_source *self = PV_NEW(struct task_source);
    *self = (struct task_source){pv_source_of_kind(&kind), .sink = options->sink};
    self->tasks.matches_stacks = options->sink.needs.running_tasks;
    self->tasks.locals.value_size = options->value_size;
    return &self->source;
}
