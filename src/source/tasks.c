#include "source/tasks.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "source/ticks.h"

enum {
    /* Reading tasks gets this small a share of time, so that threads keep their rate. */
    READING_SPACING = 20,
    /* Over about so many readings their cost is averaged. */
    COST_MEMORY = 4,
};

struct task_source {
    struct pv_source source;
    struct pv_capture_sink sink;
    const struct pv_map *targets;
    struct pv_runtime_tasks tasks;
    bool has_refused;
    /* If steps keep no schedule: the ticks from `first` up to `end` are this step's. */
    struct pv_ticks ticks;
    uint64_t first, end;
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

static void capture_tick(struct task_source *self, struct pv_target *target, int64_t time,
                         bool may_read)
{
    if (!pv_target_interpreter(target) || target->has_ended || !target->threads.list.count)
        return;
    struct pv_capture capture = {PV_CAPTURE_TASKS, target, .time = time};
    if (time < target->tasks_due || !may_read) {
        self->sink.deliver(self->sink.context, &capture);
        return;
    }

    int64_t began = pv_clock_thread();
    PV_EACH (thread, &target->threads.list)
        pv_target_track(target, *thread);
    PV_EACH (runtime, &target->runtimes) {
        capture.tasks_runtime = *runtime;
        if ((*runtime)->kind->tasks)
            read_runtime(self, capture);
    }
    int64_t cost = pv_clock_thread() - began;
    /* How long it stands is settled beforehand, or moments with many tasks would weigh too much. */
    target->tasks_due = time + target->tasks_cost * READING_SPACING;
    target->tasks_cost += (cost - target->tasks_cost) / COST_MEMORY;
}

static void visit(struct pv_source *source, struct pv_target *target, const struct pv_step *step)
{
    if (step->is_tick)
        capture_tick((struct task_source *)source, target, step->time, true);
}

static void start_ticks(struct pv_source *source, int64_t origin)
{
    ((struct task_source *)source)->ticks.origin = (__u64)origin;
}

/* The first tick is at once, as in a schedule. Those that have passed unseen get the same tasks,
 * unless pitviper was held up for long. */
static void count_ticks(struct pv_source *source, const struct pv_step *step)
{
    struct task_source *self = (struct task_source *)source;
    if (!self->ticks.origin)
        return;
    uint64_t first = self->end;
    self->end = PV_MAX(pv_ticks_before(self->ticks, (__u64)step->time), 1U);
    self->first = PV_MAX(first + self->ticks.rate, self->end) - self->ticks.rate;
    self->sink.lose(self->sink.context, PV_LOSS_TASKS_UNLISTED, self->first - first);
    source->deadline = (int64_t)pv_ticks_moment(self->ticks, self->end) + 1;
}

static void visit_on_own_ticks(struct pv_source *source, struct pv_target *target,
                               const struct pv_step *step)
{
    (void)step;
    struct task_source *self = (struct task_source *)source;
    for (uint64_t tick = self->first; tick < self->end; tick++)
        capture_tick(self, target, (int64_t)pv_ticks_slot_start(self->ticks, tick),
                     tick == self->first);
}

/* No step comes for the ticks that have passed during the last one. */
static void finish_ticks(struct pv_source *source, int64_t end)
{
    struct task_source *self = (struct task_source *)source;
    struct pv_step step = {true, end, end};
    count_ticks(source, &step);
    size_t position = 0;
    for (const struct pv_map_entry *entry; (entry = pv_map_next(self->targets, &position));)
        visit_on_own_ticks(source, (struct pv_target *)(uintptr_t)entry->value, &step);
}

static void free_source(struct pv_source *source)
{
    pv_runtime_tasks_release(&((struct task_source *)source)->tasks);
    free(source);
}

struct pv_source *pv_task_source_new(const struct pv_source_options *options, bool is_self_timed)
{
    static const struct pv_source_kind kinds[] = {
        [false] = {.visit = visit, .free = free_source},
        [true] = {.start = start_ticks,
                  .begin = count_ticks,
                  .visit = visit_on_own_ticks,
                  .finish = finish_ticks,
                  .free = free_source},
    };
    struct task_source *self = PV_NEW(struct task_source);
    *self = (struct task_source){pv_source_of_kind(&kinds[is_self_timed]), .sink = options->sink,
                                 .targets = options->targets, .ticks.rate = options->rate};
    self->tasks.matches_stacks = options->sink.needs.running_tasks;
    self->tasks.locals.value_size = options->value_size;
    return &self->source;
}
