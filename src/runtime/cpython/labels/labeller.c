#include "runtime/cpython/labels/labeller.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"
#include "runtime/cpython/instance.h"
#include "runtime/cpython/labels/result.h"
#include "runtime/cpython/labels/search.h"

enum {
    /* Each may reveal anchors among the frames of one more awaiter. */
    ATTEMPTS = 3
};

/* A server takes longer to end one request and to parse the next. */
#define SHORTEST_TURNOVER (150 * PV_MICROSECOND)

struct pv_labeller {
    struct pv_cpython *cpython;
    struct pv_planner planner;
    union {
        struct pv_search search;
        struct pv_probe_label_plan plan; /* which a search starts with */
    };

    /* For a second reading of what may have been changing. */
    struct pv_prefetch_set prefetch;
    struct pv_snapshot snapshot;
    struct pv_text text;

    /* As the last walk of a moving thread began. */
    int64_t began;
    uint64_t context_version;
};

/* One search, and what is made of it. */
struct reading {
    struct pv_labeller *self;
    struct pv_sighting sighting; /* of its own frames */
    struct pv_text *text;
    struct pv_runtime_tasks *awaiters; /* NULL while the tasks are being read */
};

static struct pv_codes *codes_of_tasks(const struct pv_labeller *self)
{
    return &self->cpython->tasks.scan.codes;
}

static void watch(struct pv_runtime *runtime, const struct pv_wanted_labels *options,
                  struct pv_map *noted)
{
    struct pv_cpython *cpython = pv_cpython_of(runtime);
    struct pv_planner planner = {&cpython->python, &cpython->heap, options, .noted = noted};
    if (!cpython->python.heap_layout->context.current) {
        pv_planner_note(&planner, "gets no labels: they take Python 3.8 or later");
        return;
    }
    struct pv_labeller *self = PV_NEW(struct pv_labeller);
    self->cpython = cpython;
    self->planner = planner;
    pv_planner_begin(&self->planner, &self->search.plan);
    cpython->labeller = cpython->tasks.scan.labeller = self;
    codes_of_tasks(self)->python = &cpython->python;
    if (options->requests)
        pv_planner_see_globals(&self->planner, codes_of_tasks(self));
}

void pv_labeller_free(struct pv_labeller *self)
{
    if (!self)
        return;
    pv_planner_release(&self->planner);
    pv_prefetch_set_release(&self->prefetch);
    pv_snapshot_release(&self->snapshot);
    pv_text_release(&self->text);
    free(self);
}

uint64_t pv_labeller_anchor_filter(const struct pv_labeller *self)
{
    return self->planner.anchor_filter;
}

static void add_awaiter(struct pv_runtime_tasks *awaiters, const struct pv_copied_value *name)
{
    struct pv_runtime_task task = {
        .kind = "task",
        .name = pv_text_length(&awaiters->text),
        .has_own_name = !pv_result_task_number(name),
        .first_frame = (uint32_t)awaiters->frames.frames.count,
        .loss = PV_LOSS_NONE,
    };
    pv_result_add_text(name, &awaiters->text);
    pv_text_add_bytes(&awaiters->text, "", 1);
    PV_PUSH(&awaiters->list, task);
}

/* They come from the root on, and are kept leaf first. */
static void add_awaiter_frame(struct pv_runtime_tasks *awaiters, struct pv_runtime_frame frame)
{
    struct pv_runtime_task *task = &awaiters->list.items[awaiters->list.count - 1];
    PV_PUSH(&awaiters->frames.frames, frame);
    struct pv_runtime_frame *first = awaiters->frames.frames.items + task->first_frame;
    memmove(first + 1, first, task->frame_count++ * sizeof(frame));
    *first = frame;
}

static bool identify(struct pv_codes *codes, struct pv_cursor bytes, bool wants_position,
                     struct pv_runtime_frame *frame)
{
    struct pv_label_frame copied;
    struct pv_code *code =
        PV_CURSOR_GET(&bytes, &copied) ? pv_codes_get(codes, copied.code, PV_MOTION_STILL) : NULL;
    if (!code)
        return false;
    *frame = (struct pv_runtime_frame){.code = copied.code, .identity = code->identity};
    struct pv_python_frame read = {.instruction = copied.instruction,
                                   .copy_index = (__u32)copied.copy_index};
    return !wants_position || pv_codes_position(codes, code, &read, &frame->position);
}

/* Shows the awaiters' frames to the planner, and lists them in `awaiters` unless that is NULL. */
static bool see_awaiters(struct pv_labeller *self, struct pv_cursor values,
                         struct pv_sighting *sighting, struct pv_runtime_tasks *awaiters)
{
    struct pv_codes *codes = codes_of_tasks(self);
    if (awaiters) {
        awaiters->list.count = awaiters->frames.frames.count = 0;
        pv_text_cut(&awaiters->text, 0);
    }
    for (struct pv_copied_value value; pv_result_next(&values, &value);) {
        struct pv_runtime_frame frame;
        if (value.head.field == PV_LABEL_AWAITER) {
            sighting->stack_has_request = false;
            if (awaiters)
                add_awaiter(awaiters, &value);
        } else if (value.head.field == PV_LABEL_FRAME) {
            if (!identify(codes, value.bytes, awaiters, &frame))
                return false;
            pv_planner_see(&self->planner, codes, &frame, sighting);
            if (awaiters && awaiters->list.count)
                add_awaiter_frame(awaiters, frame);
        }
    }
    return !awaiters || pv_codes_confirm(codes, &awaiters->frames);
}

static struct pv_found_labels conclude(const struct reading *reading,
                                       const struct pv_label_result *result,
                                       struct pv_cursor values)
{
    struct pv_labeller *self = reading->self;
    struct pv_sighting sighting = reading->sighting;
    if (reading->awaiters) {
        reading->awaiters->list.count = 0;
        pv_codes_begin_walk(codes_of_tasks(self));
    }
    if (see_awaiters(self, values, &sighting, result->has_awaiters ? reading->awaiters : NULL) &&
        !result->is_incomplete && pv_planner_approve(&self->planner, &sighting, result->seen))
        return pv_result_decode(&self->planner, result, values, reading->text);
    if (reading->awaiters)
        reading->awaiters->list.count = 0;
    return (struct pv_found_labels){.are_unconfirmed = true};
}

/* The candidates come from the root on, and are wanted leaf first. */
static void see_frame(struct reading *reading, struct pv_codes *codes,
                      const struct pv_runtime_frame *frame, pv_address address)
{
    struct pv_search *search = &reading->self->search;
    if (!pv_planner_see(&reading->self->planner, codes, frame, &reading->sighting) ||
        search->candidate_count == PV_SEARCH_CANDIDATES)
        return;
    memmove(search->candidates + 1, search->candidates,
            search->candidate_count++ * sizeof(*search->candidates));
    search->candidates[0] = (struct pv_candidate_frame){address, frame->code};
}

static bool read_snapshot(void *snapshot, __u64 address, void *out, __u64 size)
{
    return address >= PV_PAGE_SIZE && pv_snapshot_read_briefly(snapshot, address, out, size);
}

/* These two note what they read, for the second reading. */
static bool read_walked(void *labeller, __u64 address, void *out, __u64 size)
{
    struct pv_labeller *self = labeller;
    if (!read_snapshot(&self->cpython->snapshot, address, out, size))
        return false;
    pv_prefetch_set_add(&self->prefetch, address, size);
    return true;
}

static bool read_scanned(void *labeller, __u64 address, void *out, __u64 size)
{
    struct pv_labeller *self = labeller;
    if (!pv_python_read(&self->cpython->tasks.scan.heap.python, address, out, size))
        return false;
    pv_prefetch_set_add(&self->prefetch, address, size);
    return true;
}

static struct pv_found_labels search_in(const struct reading *reading, pv_address task,
                                        __typeof__(read_snapshot) *read, void *memory)
{
    struct pv_search *search = &reading->self->search;
    search->read = read;
    search->memory = memory;
    struct pv_found_labels found;
    uint64_t stamp;
    int attempts = 0;
    do {
        stamp = search->plan.stamp;
        search->task = task;
        run_search(search);
        found =
            conclude(reading, &search->result, pv_cursor_over(search->values, search->result.size));
    } while (found.are_unconfirmed && stamp != search->plan.stamp && ++attempts < ATTEMPTS);
    return found;
}

/* The labels must be the last of the text. */
static uint64_t digest_of(const struct pv_found_labels *found, const struct pv_text *text)
{
    return pv_hash_bytes(pv_text_string(text) + found->start,
                         found->count ? pv_text_length(text) - found->start : 0,
                         found->fingerprint + found->are_unconfirmed);
}

/* Whether a fresh copy of all that the search read gives the same labels. */
static bool is_same_again(struct reading reading, pv_address task, uint64_t digest)
{
    struct pv_labeller *self = reading.self;
    pv_snapshot_take(&self->snapshot, self->cpython->python.process, &self->prefetch);
    pv_text_cut(&self->text, 0);
    reading.text = &self->text;
    struct pv_found_labels again = search_in(&reading, task, read_snapshot, &self->snapshot);
    return digest_of(&again, &self->text) == digest;
}

/* It rises each time that a task or greenlet is switched. */
static uint64_t read_context_version(const struct pv_labeller *self, pv_address state)
{
    const struct pv_python *python = &self->cpython->python;
    return pv_python_word(python, state + python->layout.thread.context_version);
}

void pv_labeller_expect_motion(struct pv_labeller *self, pv_address state)
{
    self->began = pv_clock_now();
    self->context_version = read_context_version(self, state);
}

/* Whether the last search's request cannot give way to another while one task runs. */
static bool lasts_with_task(const struct pv_search *search)
{
    return search->result.anchor && search->request_task && !search->is_worker &&
           anchor_numbered(search, search->result.anchor)->has_own_task;
}

/* Objects that the walk's copy lacked were read later, and must not be the next request's. */
static struct pv_found_labels search_moving(const struct reading *reading)
{
    struct pv_labeller *self = reading->self;
    pv_prefetch_set_clear(&self->prefetch);
    struct pv_found_labels found = search_in(reading, 0, read_walked, self);
    bool is_prompt = !self->cpython->snapshot.late_reads || lasts_with_task(&self->search) ||
                     pv_clock_now() - self->began < SHORTEST_TURNOVER;
    if (read_context_version(self, self->search.state) == self->context_version &&
        (!found.count ||
         (is_prompt && is_same_again(*reading, 0, digest_of(&found, reading->text)))))
        return found;
    reading->awaiters->list.count = 0;
    return (struct pv_found_labels){.are_unconfirmed = true};
}

static void read_thread(const struct pv_runtime_stack *stack, enum pv_motion motion,
                        struct pv_thread_labels *labels)
{
    struct pv_cpython *cpython = pv_cpython_of(stack->thread->runtime);
    struct pv_labeller *self = cpython->labeller;
    if (!self || !stack->frames.count)
        return;
    pv_planner_update(&self->planner);
    struct reading reading = {self, .text = &labels->text, .awaiters = &labels->awaiters};
    self->search.state = pv_cpython_thread_of(stack->thread)->binding.states[0].address;
    self->search.candidate_count = 0;
    size_t shown = stack->frames.count;
    for (size_t i = cpython->chain.frames.count; i-- > 0;) {
        const struct pv_python_frame *frame = &cpython->chain.frames.items[i];
        shown -= frame->is_shown;
        if (frame->is_shown && !frame->is_run_by_c)
            see_frame(&reading, &cpython->codes, &stack->frames.items[shown], frame->address);
    }
    pv_text_cut(&labels->text, 0);
    labels->found = motion == PV_MOTION_MOVING
                        ? search_moving(&reading)
                        : search_in(&reading, 0, read_snapshot, &cpython->snapshot);
}

/* The scan's pages were copied at different times. What the last scan confirmed will do. */
bool pv_labeller_read_task(struct pv_labeller *self, struct pv_task_scan *scan,
                           struct pv_runtime_task *task)
{
    pv_planner_update(&self->planner);
    struct pv_runtime_tasks *tasks = scan->tasks;
    struct reading reading = {self, .text = &tasks->text};
    self->search.state = self->search.candidate_count = 0;
    for (size_t i = task->first_frame + task->frame_count; i-- > task->first_frame;)
        see_frame(&reading, &scan->codes, &tasks->frames.frames.items[i],
                  scan->frame_addresses.items[i]);
    pv_prefetch_set_clear(&self->prefetch);
    task->labels = search_in(&reading, task->address, read_scanned, self);
    if (!task->labels.count)
        return !task->labels.are_unconfirmed;
    uint64_t digest = digest_of(&task->labels, &tasks->text);
    uint64_t key = pv_hash_pair(task->address, digest);
    if (!pv_map_find(&scan->confirmed_before, key) &&
        !is_same_again(reading, task->address, digest)) {
        task->labels = (struct pv_found_labels){.are_unconfirmed = true};
        return false;
    }
    pv_map_slot(&scan->confirmed, key);
    return true;
}

static const struct pv_probe_label_plan *make_plan(struct pv_runtime *runtime)
{
    struct pv_labeller *self = pv_cpython_of(runtime)->labeller;
    if (!self)
        return NULL;
    pv_planner_update(&self->planner);
    return &self->plan;
}

static void interpret(const struct pv_runtime_stack *stack, struct pv_cursor record,
                      struct pv_thread_labels *labels)
{
    struct pv_cpython *cpython = pv_cpython_of(stack->thread->runtime);
    struct pv_labeller *self = cpython->labeller;
    if (!self || !stack->frames.count)
        return;
    struct reading reading = {self, .text = &labels->text, .awaiters = &labels->awaiters};
    struct pv_label_result result;
    if (!PV_CURSOR_GET(&record, &result))
        result = (struct pv_label_result){0};
    for (size_t i = stack->frames.count; i-- > 0;)
        pv_planner_see(&self->planner, &cpython->codes, &stack->frames.items[i], &reading.sighting);
    /* This brings the page in, if there is one, so the next search will have it. */
    if (result.is_incomplete)
        pv_python_word(&cpython->python, result.fault);
    pv_text_cut(&labels->text, 0);
    labels->found = conclude(&reading, &result, record);
}

const struct pv_runtime_labeller pv_cpython_labeller = {watch, read_thread, make_plan, interpret};
