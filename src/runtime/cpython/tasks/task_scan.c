#include "runtime/cpython/tasks/task_scan.h"

#include "base/clock.h"
#include "runtime/cpython/objects/locals.h"

enum {
    ATTEMPTS = 8,
    /* Each bounds the memory that one list takes to some hundred MB. */
    TASK_LIMIT = 1 << 18,
    FRAME_LIMIT = 1 << 20,
};

/* Most steps of a task are shorter than this. */
#define STEP_TIME (100 * PV_MICROSECOND)

void pv_scout_begin(struct pv_scout *scout, struct pv_states *states,
                    struct pv_runtime_tasks *tasks)
{
    scout->states = states;
    scout->tasks = tasks;
    scout->codes.python = states->python;
    scout->codes.distrusts_versions |= states->interpreter_count > 1;
    pv_codes_begin_walk(&scout->codes);
    pv_heap_begin(&scout->heap, states->python);
    pv_map_clear(&scout->classes);
    struct pv_map spare = scout->believed_before;
    scout->believed_before = scout->believed;
    scout->believed = spare;
    pv_map_clear(&scout->believed);

    tasks->list.count = tasks->frames.frames.count = scout->frame_addresses.count = 0;
    tasks->is_partial = false;
    pv_runtime_locals_clear(&tasks->locals);
    pv_text_cut(&tasks->refusal, 0);
    pv_text_cut(&tasks->text, 0);
    pv_scout_add_text(scout, "");
}

void pv_scout_end(struct pv_scout *scout)
{
    pv_map_clear(&scout->running);
    if (pv_codes_confirm(&scout->codes, &scout->tasks->frames))
        return;
    PV_EACH (frame, &scout->tasks->frames.frames) {
        const struct pv_code *code = pv_map_pointer(&scout->codes.by_address, frame->code);
        if (!code || code->is_stale)
            frame->identity = 0;
    }
}

void pv_scout_release(struct pv_scout *scout)
{
    pv_heap_release(&scout->heap);
    pv_codes_release(&scout->codes);
    PV_ARRAY_RELEASE(&scout->frame_addresses);
    pv_map_release(&scout->running);
    pv_map_release(&scout->classes);
    pv_map_release(&scout->believed);
    pv_map_release(&scout->believed_before);
}

struct pv_class pv_scout_class(struct pv_scout *scout, pv_address object)
{
    return pv_class_of_type(&scout->heap, &scout->classes, pv_heap_type(&scout->heap, object));
}

bool pv_scout_believes(struct pv_scout *scout, const struct pv_testimony *parts, size_t count)
{
    uint64_t digest = pv_survey_digest(&scout->heap.survey, parts, count);
    if (!pv_map_find(&scout->believed_before, digest) &&
        !pv_survey_confirm(&scout->heap.survey, parts, count))
        return false;
    pv_map_slot(&scout->believed, digest);
    return true;
}

static void drop_frames(struct pv_scout *scout, struct pv_runtime_task *task)
{
    scout->tasks->frames.frames.count = scout->frame_addresses.count = task->first_frame;
    task->frame_count = 0;
    task->awaited = 0;
    task->loss = PV_LOSS_NONE;
}

static void read_locals(struct pv_scout *scout, struct pv_runtime_task *task,
                        const struct pv_testimony *testimony)
{
    struct pv_runtime_locals *locals = &scout->tasks->locals;
    task->first_local = (uint32_t)locals->list.count;
    locals->frames_read = 0;
    for (uint32_t i = 0; i < task->frame_count; i++) {
        struct pv_locals_source source = {
            .frame = scout->frame_addresses.items[task->first_frame + i],
            .code = scout->tasks->frames.frames.items[task->first_frame + i].code,
            .index = i,
            .stillness = testimony,
        };
        pv_locals_read(&scout->heap, &source, locals);
    }
    task->local_count = (uint32_t)locals->list.count - task->first_local;
    task->frames_with_locals = locals->frames_read;
}

/* A task that was seen suspended is sought again even if it runs meanwhile, or restless ones would
 * be counted too seldom. One that must match the stacks has to be caught between two steps. */
static bool is_settled(struct pv_scout *scout, enum pv_finding finding, int attempt,
                       const struct pv_testimony *testimony)
{
    if (finding == PV_FOUND_SUSPENDED)
        return pv_scout_believes(scout, testimony, 1);
    if (finding != PV_FOUND_RUNNING)
        return finding != PV_FOUND_NONSENSE;
    if (!scout->tasks->matches_stacks)
        return attempt == 1 || attempt == ATTEMPTS;
    nanosleep(&(struct timespec){.tv_nsec = STEP_TIME}, NULL);
    return false;
}

bool pv_scout_add_task(struct pv_scout *scout, pv_address address, const char *kind,
                       pv_task_tracer *trace, void *context, struct pv_testimony *testimony)
{
    struct pv_runtime_tasks *tasks = scout->tasks;
    if (tasks->list.count >= TASK_LIMIT || tasks->frames.frames.count >= FRAME_LIMIT) {
        tasks->is_partial = true;
        return false;
    }
    size_t mark = pv_survey_mark(&scout->heap.survey);
    struct pv_runtime_task task;
    enum pv_finding finding;
    for (int attempt = 1;; attempt++) {
        task = (struct pv_runtime_task){address, kind, .awaiter = PV_NO_AWAITER,
                                        .first_frame = (uint32_t)tasks->frames.frames.count,
                                        .loss = PV_LOSS_NONE};
        finding = trace(scout, &task, context);
        *testimony = pv_survey_since(&scout->heap.survey, mark);
        if (is_settled(scout, finding, attempt, testimony))
            break;
        drop_frames(scout, &task);
        pv_survey_retry(&scout->heap.survey, mark);
        if (attempt == ATTEMPTS) {
            task.loss = finding == PV_FOUND_NONSENSE ? PV_LOSS_UNREADABLE : PV_LOSS_UNSTABLE;
            *testimony = pv_survey_since(&scout->heap.survey, mark);
            PV_PUSH(&tasks->list, task);
            return true;
        }
    }
    task.is_running = finding != PV_FOUND_SUSPENDED;
    if (task.is_running)
        drop_frames(scout, &task);
    if (finding == PV_FOUND_NOTHING) {
        pv_survey_dismiss(&scout->heap.survey, mark);
        return false;
    }
    if (tasks->locals.value_size)
        read_locals(scout, &task, testimony);
    PV_PUSH(&tasks->list, task);
    return true;
}

bool pv_scout_add_frame(struct pv_scout *scout, struct pv_runtime_task *task,
                        const struct pv_python_frame *frame)
{
    struct pv_code *code = pv_codes_get(&scout->codes, frame->code, PV_MOTION_STILL);
    int32_t position;
    if (!code || !pv_codes_position(&scout->codes, code, frame, &position))
        return false;
    PV_PUSH(&scout->tasks->frames.frames,
            (struct pv_runtime_frame){frame->code, code->identity, position, false, 0});
    PV_PUSH(&scout->frame_addresses, frame->address);
    task->frame_count++;
    return true;
}

void pv_scout_reverse_frames(struct pv_scout *scout, const struct pv_runtime_task *task)
{
    struct pv_runtime_frame *frames = scout->tasks->frames.frames.items;
    pv_address *addresses = scout->frame_addresses.items;
    for (size_t low = task->first_frame, high = low + task->frame_count; low + 1 < high; low++) {
        struct pv_runtime_frame frame = frames[--high];
        pv_address address = addresses[high];
        frames[high] = frames[low];
        addresses[high] = addresses[low];
        frames[low] = frame;
        addresses[low] = address;
    }
}

bool pv_scout_was_on_stack(const struct pv_scout *scout, const struct pv_python_frame *frame)
{
    const uint64_t *code = pv_map_find(&scout->running, frame->address);
    return code && *code == frame->code;
}

bool pv_scout_name_task(struct pv_scout *scout, struct pv_runtime_task *task, pv_address string,
                        const char *serial_prefix)
{
    struct pv_text *text = &scout->tasks->text;
    size_t start = pv_text_length(text);
    if (pv_scout_class(scout, string).kind != PV_KIND_STRING ||
        !pv_heap_add_name(&scout->heap, string, text))
        return false;
    pv_text_add_bytes(text, "", 1);
    const char *name = pv_text_string(text) + start;
    size_t length = strlen(serial_prefix);
    task->name = start;
    task->has_own_name = strncmp(name, serial_prefix, length) != 0 ||
                         name[length + strspn(name + length, "0123456789")] != '\0';
    return true;
}

size_t pv_scout_add_text(struct pv_scout *scout, const char *string)
{
    size_t start = pv_text_length(&scout->tasks->text);
    pv_text_add_bytes(&scout->tasks->text, string, strlen(string) + 1);
    return start;
}

pid_t pv_scout_tid(const struct pv_scout *scout, const struct pv_listed_state *listed)
{
    const struct pv_thread *thread = pv_threads_find_inner(scout->states->threads, listed->tid);
    return thread ? thread->tid : 0;
}
