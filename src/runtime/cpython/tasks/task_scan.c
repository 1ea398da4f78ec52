#include "runtime/cpython/tasks/task_scan.h"

#include "base/clock.h"
#include "runtime/cpython/labels/labeller.h"
#include "runtime/cpython/objects/locals.h"

enum {
    ATTEMPTS = 8,
    /* Each bounds the memory that one list takes to some hundred MB. */
    TASK_LIMIT = 1 << 18,
    FRAME_LIMIT = 1 << 20,
};

/* Most steps of a task are shorter than this. */
#define STEP_TIME (100 * PV_MICROSECOND)

void pv_task_scan_begin(struct pv_task_scan *scan, struct pv_states *states,
                        struct pv_runtime_tasks *tasks)
{
    scan->states = states;
    scan->tasks = tasks;
    scan->codes.python = states->python;
    scan->codes.distrusts_versions |= states->interpreter_count > 1;
    pv_codes_begin_walk(&scan->codes);
    pv_heap_begin(&scan->heap, states->python);
    pv_map_clear(&scan->classes);
    struct pv_map spare = scan->confirmed_before;
    scan->confirmed_before = scan->confirmed;
    scan->confirmed = spare;
    pv_map_clear(&scan->confirmed);

    tasks->list.count = tasks->frames.frames.count = scan->frame_addresses.count = 0;
    tasks->is_partial = false;
    pv_runtime_locals_clear(&tasks->locals);
    pv_text_cut(&tasks->refusal, 0);
    pv_text_cut(&tasks->text, 0);
    pv_task_scan_add_text(scan, "");
}

void pv_task_scan_end(struct pv_task_scan *scan)
{
    pv_map_clear(&scan->running);
    if (pv_codes_confirm(&scan->codes, &scan->tasks->frames))
        return;
    PV_EACH (frame, &scan->tasks->frames.frames) {
        const struct pv_code *code = pv_map_pointer(&scan->codes.by_address, frame->code);
        if (!code || code->is_stale)
            frame->identity = 0;
    }
}

void pv_task_scan_release(struct pv_task_scan *scan)
{
    pv_heap_release(&scan->heap);
    pv_codes_release(&scan->codes);
    PV_ARRAY_RELEASE(&scan->frame_addresses);
    pv_map_release(&scan->running);
    pv_map_release(&scan->classes);
    pv_map_release(&scan->confirmed);
    pv_map_release(&scan->confirmed_before);
}

struct pv_class pv_task_scan_class(struct pv_task_scan *scan, pv_address object)
{
    return pv_class_of_type(&scan->heap, &scan->classes, pv_heap_type(&scan->heap, object));
}

bool pv_task_scan_confirm(struct pv_task_scan *scan, const struct pv_read_set *parts, size_t count)
{
    uint64_t digest = pv_validated_digest(&scan->heap.reader, parts, count);
    if (!pv_map_find(&scan->confirmed_before, digest) &&
        !pv_validated_confirm(&scan->heap.reader, parts, count))
        return false;
    pv_map_slot(&scan->confirmed, digest);
    return true;
}

static void drop_frames(struct pv_task_scan *scan, struct pv_runtime_task *task)
{
    scan->tasks->frames.frames.count = scan->frame_addresses.count = task->first_frame;
    task->frame_count = 0;
    task->awaited = 0;
    task->labels = (struct pv_found_labels){0};
    task->loss = PV_LOSS_NONE;
}

static void read_locals(struct pv_task_scan *scan, struct pv_runtime_task *task,
                        const struct pv_read_set *read_set)
{
    struct pv_runtime_locals *locals = &scan->tasks->locals;
    task->first_local = (uint32_t)locals->list.count;
    locals->frames_read = 0;
    for (uint32_t i = 0; i < task->frame_count; i++) {
        struct pv_locals_source source = {
            .frame = scan->frame_addresses.items[task->first_frame + i],
            .code = scan->tasks->frames.frames.items[task->first_frame + i].code,
            .index = i,
            .suspension = read_set,
        };
        pv_locals_read(&scan->heap, &source, locals);
    }
    task->local_count = (uint32_t)locals->list.count - task->first_local;
    task->frames_with_locals = locals->frames_read;
}

/* Whether to accept this attempt. A task that was first seen suspended is retried even if it runs
 * meanwhile, or tasks that switch often would be undercounted. With `matches_stacks`, a running
 * task has to be caught between two of its steps. */
static bool is_final(struct pv_task_scan *scan, enum pv_task_scan_result result, int attempt,
                     const struct pv_read_set *read_set)
{
    if (result == PV_FOUND_SUSPENDED)
        return pv_task_scan_confirm(scan, read_set, 1);
    if (result != PV_FOUND_RUNNING)
        return result != PV_FOUND_GARBAGE;
    if (!scan->tasks->matches_stacks)
        return attempt == 1 || attempt == ATTEMPTS;
    nanosleep(&(struct timespec){.tv_nsec = STEP_TIME}, NULL);
    return false;
}

bool pv_task_scan_add_task(struct pv_task_scan *scan, pv_address address, const char *kind,
                           pv_task_reader *read_task, void *context, struct pv_read_set *read_set)
{
    struct pv_runtime_tasks *tasks = scan->tasks;
    if (tasks->list.count >= TASK_LIMIT || tasks->frames.frames.count >= FRAME_LIMIT) {
        tasks->is_partial = true;
        return false;
    }
    size_t mark = pv_validated_mark(&scan->heap.reader);
    struct pv_runtime_task task;
    enum pv_task_scan_result result;
    for (int attempt = 1;; attempt++) {
        task = (struct pv_runtime_task){address, kind, .awaiter = PV_NO_AWAITER,
                                        .first_frame = (uint32_t)tasks->frames.frames.count,
                                        .loss = PV_LOSS_NONE};
        result = read_task(scan, &task, context);
        *read_set = pv_validated_since(&scan->heap.reader, mark);
        bool lacks_labels = result == PV_FOUND_SUSPENDED && scan->labeller &&
                            !pv_labeller_read_task(scan->labeller, scan, &task);
        if (!(lacks_labels && attempt == 1) && is_final(scan, result, attempt, read_set))
            break;
        drop_frames(scan, &task);
        pv_validated_retry(&scan->heap.reader, mark);
        if (attempt == ATTEMPTS) {
            task.loss = result == PV_FOUND_GARBAGE ? PV_LOSS_UNREADABLE : PV_LOSS_UNSTABLE;
            *read_set = pv_validated_since(&scan->heap.reader, mark);
            PV_PUSH(&tasks->list, task);
            return true;
        }
    }
    task.is_running = result != PV_FOUND_SUSPENDED;
    if (task.is_running)
        drop_frames(scan, &task);
    if (result == PV_FOUND_NOTHING) {
        pv_validated_drop(&scan->heap.reader, mark);
        return false;
    }
    if (tasks->locals.value_size)
        read_locals(scan, &task, read_set);
    PV_PUSH(&tasks->list, task);
    return true;
}

bool pv_task_scan_add_frame(struct pv_task_scan *scan, struct pv_runtime_task *task,
                            const struct pv_python_frame *frame)
{
    struct pv_code *code = pv_codes_get(&scan->codes, frame->code, PV_MOTION_STILL);
    int32_t position;
    if (!code || !pv_codes_position(&scan->codes, code, frame, &position))
        return false;
    PV_PUSH(&scan->tasks->frames.frames,
            (struct pv_runtime_frame){frame->code, code->identity, position, false, 0});
    PV_PUSH(&scan->frame_addresses, frame->address);
    task->frame_count++;
    return true;
}

void pv_task_scan_reverse_frames(struct pv_task_scan *scan, const struct pv_runtime_task *task)
{
    struct pv_runtime_frame *frames = scan->tasks->frames.frames.items;
    pv_address *addresses = scan->frame_addresses.items;
    for (size_t low = task->first_frame, high = low + task->frame_count; low + 1 < high; low++) {
        struct pv_runtime_frame frame = frames[--high];
        pv_address address = addresses[high];
        frames[high] = frames[low];
        addresses[high] = addresses[low];
        frames[low] = frame;
        addresses[low] = address;
    }
}

bool pv_task_scan_was_on_stack(const struct pv_task_scan *scan, const struct pv_python_frame *frame)
{
    const uint64_t *code = pv_map_find(&scan->running, frame->address);
    return code && *code == frame->code;
}

bool pv_task_scan_name_task(struct pv_task_scan *scan, struct pv_runtime_task *task,
                            pv_address string, const char *serial_prefix)
{
    struct pv_text *text = &scan->tasks->text;
    size_t start = pv_text_length(text);
    if (pv_task_scan_class(scan, string).kind != PV_CLASS_STRING ||
        !pv_heap_add_name(&scan->heap, string, text))
        return false;
    pv_text_add_bytes(text, "", 1);
    const char *name = pv_text_string(text) + start;
    size_t length = strlen(serial_prefix);
    task->name = start;
    task->has_own_name = strncmp(name, serial_prefix, length) != 0 ||
                         name[length + strspn(name + length, "0123456789")] != '\0';
    return true;
}

size_t pv_task_scan_add_text(struct pv_task_scan *scan, const char *string)
{
    size_t start = pv_text_length(&scan->tasks->text);
    pv_text_add_bytes(&scan->tasks->text, string, strlen(string) + 1);
    return start;
}

pid_t pv_task_scan_tid(const struct pv_task_scan *scan, const struct pv_listed_state *listed)
{
    const struct pv_thread *thread = pv_threads_find_inner(scan->states->threads, listed->tid);
    return thread ? thread->tid : 0;
}
