#include "python_reading.h"

#include <inttypes.h>

#include "runtime/calls.h"
#include "runtime/cpython/bpf/plan.h"
#include "runtime/labeller.h"
#include "runtime/owners.h"
#include "runtime/runtimes.h"
#include "runtime/tasks.h"
#include "target/memory/memory.h"

enum {
    LONGEST_VALUE = 4096,
    TICKS = 2, /* the second meets what the first has cached */
};

struct reading {
    struct pv_process *process;
    struct pv_runtime *runtime;
    const struct pv_runtime_kind *kind;
    enum pv_motion motion;
    struct pv_runtime_stack stack;
    struct pv_runtime_locals locals;
    struct pv_runtime_tasks tasks;
    struct pv_holdings holdings;
    struct pv_thread_labels labels;
    struct pv_map noted;
    pv_address sp; /* of the thread that is being read */
    struct pv_text *told;
};

static void reading_release(struct reading *reading)
{
    PV_ARRAY_RELEASE(&reading->stack.frames);
    pv_runtime_locals_release(&reading->locals);
    pv_runtime_tasks_release(&reading->tasks);
    PV_ARRAY_RELEASE(&reading->holdings.list);
    pv_thread_labels_release(&reading->labels);
    pv_map_release(&reading->noted);
}

static void tell_frames(struct reading *reading, const struct pv_runtime_stack *stack)
{
    struct pv_source_place place;
    PV_EACH (frame, &stack->frames)
        if (reading->kind->frames->describe(reading->runtime, frame, &place))
            pv_text_printf(reading->told, "frame %s:%d %d %u %d\n", place.function, place.line,
                           place.first_line, frame->is_entry, frame->native_anchor != 0);
}

static void tell_locals(struct reading *reading, const struct pv_runtime_locals *locals)
{
    const char *text = pv_text_string(&locals->text);
    PV_EACH (local, &locals->list)
        pv_text_printf(reading->told, "variable %s %s\n", text + local->name, text + local->value);
}

static void tell_locks(struct reading *reading)
{
    const struct pv_runtime_owners *owners = reading->kind->owners;
    struct pv_runtime_wait wait;
    if (owners->find_wait(&reading->stack, 0, reading->sp, &wait, reading->told))
        pv_text_printf(reading->told, "wait %s %d\n", wait.what,
                       owners->read_owner(reading->runtime, &wait).thread != NULL);
    owners->list_holdings(&reading->stack, &reading->holdings);
    PV_EACH (holding, &reading->holdings.list)
        pv_text_printf(reading->told, "holding %" PRIx64 " %d %d\n", holding->key,
                       holding->is_doubt, holding->taken_at.position);
}

static void tell_labels(struct reading *reading, const struct pv_found_labels *found,
                        const struct pv_text *text)
{
    size_t next = found->start;
    for (uint32_t i = 0; i < 2 * found->count; i++) {
        const char *part = pv_text_string(text) + next;
        FUZZ_CHECK(next < pv_text_length(text) && *part);
        pv_text_printf(reading->told, "label %s %d\n", part, found->fingerprint != 0);
        next += strlen(part) + 1;
    }
}

/* Whether a moving thread's are confirmed depends on the clock, so they are not told. */
static void read_labels(struct reading *reading)
{
    struct pv_thread_labels *labels = &reading->labels;
    pv_thread_labels_clear(labels);
    reading->kind->labeller->read(&reading->stack, reading->motion, labels);
    if (reading->motion == PV_MOTION_MOVING)
        return;
    tell_labels(reading, &labels->found, &labels->text);
    if (labels->awaiters.list.count)
        tell_frames(reading, &labels->awaiters.frames);
}

static void read_thread(struct reading *reading, struct pv_runtime_thread *thread)
{
    const struct pv_runtime_kind *kind = reading->kind;
    struct pv_runtime *runtime = reading->runtime;
    struct pv_runtime_stack *stack = &reading->stack;
    enum pv_attach_state state =
        pv_runtimes_locate((struct pv_runtime_thread *[PV_RUNTIME_LIMIT]){thread}, stack);
    if (state != PV_ATTACH_ATTACHED && state != PV_ATTACH_DETACHED)
        return;
    pv_text_printf(reading->told, "thread %d %d ", state, stack->awaited_gil != 0);
    kind->frames->name_thread(thread, reading->told);
    pv_address gil = kind->gil->held_by(thread);
    pv_text_printf(reading->told, " %d\n", kind->gil->behind_futex(thread, gil) != 0);

    struct pv_runtime_call call;
    if (kind->calls->find(thread, &call)) {
        kind->calls->probe(runtime, &call);
        kind->calls->is_own_wait(runtime, &call);
    }

    stack->wants_anchors = true;
    enum pv_loss loss = kind->walker->walk(thread, reading->motion, stack);
    if (!pv_loss_keeps_frames(loss) || !kind->walker->confirm(runtime, stack))
        return;
    FUZZ_CHECK(stack->frames.count <= PV_RUNTIME_DEPTH_LIMIT);
    tell_frames(reading, stack);
    read_labels(reading);
    size_t inside = 0;
    if (kind->collector->find(stack, &inside))
        pv_text_printf(reading->told, "collection %zu\n", inside);
    FUZZ_CHECK(inside <= stack->frames.count);
    pv_runtime_locals_clear(&reading->locals);
    kind->objects->read_locals(runtime, reading->motion == PV_MOTION_STILL, &reading->locals);
    tell_locals(reading, &reading->locals);
    kind->tasks->note_running(runtime);
    tell_locks(reading);
    kind->calls->digest(runtime);
}

static void read_tasks(struct reading *reading)
{
    struct pv_runtime_tasks *tasks = &reading->tasks;
    reading->kind->tasks->read(reading->runtime, tasks);
    const char *text = pv_text_string(&tasks->text);
    PV_EACH (task, &tasks->list) {
        FUZZ_CHECK(task->awaiter == PV_NO_AWAITER || task->awaiter < tasks->list.count);
        FUZZ_CHECK(task->first_frame + task->frame_count <= tasks->frames.frames.count);
        pv_text_printf(reading->told, "%s %s %s %d %d %" PRIu32 "\n", task->kind, text + task->name,
                       text + task->awaited, task->is_running, task->tid, task->awaiter);
        tell_labels(reading, &task->labels, &tasks->text);
    }
    tell_frames(reading, &tasks->frames);
    tell_locals(reading, &tasks->locals);
}

/* Passes the code of the last walk's leaf as the BPF program would. Its parts are of any size, and
 * are whatever lies after it. */
static void pass_note(struct reading *reading, struct pv_runtime_thread *thread)
{
    struct {
        struct pv_code_note note;
        uint8_t contents[PV_NOTE_PARTS * UINT8_MAX];
    } record = {{.key = 1, .is_whole = reading->motion == PV_MOTION_STILL}, {0}};
    struct pv_code_note *note = &record.note;
    note->address = reading->stack.frames.items[0].code;
    pv_memory_read_some(reading->process, note->address, note->header, sizeof(note->header));
    pv_memory_read_some(reading->process, note->address + sizeof(note->header), record.contents,
                        sizeof(record.contents));
    for (int i = 0; i < PV_NOTE_PARTS; i++) {
        note->sizes[i] = (uint8_t)(reading->locals.value_size >> i);
        note->widths[i] = (reading->locals.value_size >> 3 * i) % 8;
    }
    struct pv_probe_stack seen = {.count = 1};
    struct pv_probe_frame frame = {.code = 1, .position = 2};
    pv_runtime_stack_clear(&reading->stack);
    reading->stack.thread = thread;
    struct pv_probe_plan plan;
    struct pv_source_place place;
    reading->kind->prober->plan(reading->runtime, &plan);
    reading->kind->prober->take_note(reading->runtime, pv_cursor_over(&record, sizeof(record)));
    reading->kind->prober->interpret(thread, &seen, &frame, &reading->stack);
    reading->kind->frames->describe(reading->runtime, &reading->stack.frames.items[0], &place);
    reading->kind->labeller->interpret(&reading->stack, pv_cursor_over(&record, sizeof(record)),
                                       &reading->labels);
}

static void read_threads(struct reading *reading, const struct pv_threads *threads)
{
    const struct pv_runtime_kind *kind = reading->kind;
    PV_AUTO_ARRAY PV_ARRAY(struct pv_runtime_thread *) known = {0};
    PV_EACH (thread, &threads->list) {
        PV_PUSH(&known, kind->frames->new_thread(*thread));
        known.items[known.count - 1]->runtime = reading->runtime;
    }
    kind->collector->watch(reading->runtime);
    static const struct pv_wanted_labels wanted = {true, true, 2, {"tenant", "real"}};
    kind->labeller->watch(reading->runtime, &wanted, &reading->noted);
    for (int tick = 0; tick < TICKS; tick++) {
        pv_text_cut(reading->told, 0);
        for (size_t i = 0; i < known.count; i++) {
            reading->sp = threads->list.items[i]->saved->call.sp;
            read_thread(reading, known.items[i]);
        }
        read_tasks(reading);
    }
    if (known.count && reading->stack.frames.count)
        pass_note(reading, known.items[0]);
    PV_EACH (thread, &known)
        kind->frames->free_thread(*thread);
}

void fuzz_read_python(struct fuzz_image *image, enum pv_motion motion, struct pv_text *told)
{
    PV_AUTO_PTR(pv_process) process = pv_process_open_core(image->core);
    PV_AUTO(pv_threads) threads;
    pv_threads_init(&threads, process, NULL);
    pv_threads_update(&threads);
    size_t value_size = image->head.value_size % LONGEST_VALUE;
    PV_AUTO(reading) reading = {
        .process = process,
        .motion = motion,

        .locals.value_size = value_size,
        .tasks = {.matches_stacks = motion == PV_MOTION_MOVING, .locals.value_size = value_size},
        .told = told,
    };
    pv_text_cut(told, 0);
    PV_AUTO(pv_runtimes) runtimes = {0};
    struct pv_runtime_search search = {0};
    if (!fuzz_succeeds(pv_runtimes_detect(&runtimes, &threads, &search)))
        return;
    reading.runtime = runtimes.items[0];
    reading.kind = reading.runtime->kind;
    read_threads(&reading, &threads);
}

bool fuzz_dump_python(struct fuzz_image *image)
{
    struct pv_sampler_options options = fuzz_dump_options();
    options.native = false;
    options.labels = (struct pv_wanted_labels){.requests = true};
    if (image->head.is_moving & 1)
        options.resolver.tasks = PV_TASKS_SAMPLED;
    PV_AUTO(pv_profile) profile;
    pv_profile_init(&profile, PV_DETAIL_TIMELINE);
    PV_AUTO(pv_sampler) sampler = {0};
    pv_sampler_init(&sampler, &options, &profile);
    if (!fuzz_succeeds(pv_sampler_open_core(&sampler, image->core)) ||
        !pv_tree_scope_search(&sampler.tree))
        return false;
    pv_sampler_take_one_tick(&sampler);
    if (options.resolver.tasks == PV_TASKS_LISTED)
        fuzz_write_dump(&profile);
    return true;
}
