#include "resolve/tasks/tasks.h"

#include "base/hash.h"
#include "base/log.h"
#include "resolve/stack/locals.h"

enum {
    /* Names such as "request 8f3a" would make every stack distinct, without end. */
    NAME_LIMIT = 256,
};

static const char *const root_markers[] = {
    [PV_ROOT_IN_CYCLE] = "[await cycle]",
    [PV_ROOT_TOO_DEEP] = "[awaiters left out]",
};

/* The work on one capture. */
struct job {
    struct pv_task_resolver *resolver;
    struct pv_profile *profile;
    const struct pv_capture *capture;
    const struct pv_runtime_tasks *read;
    struct pv_runtime *runtime;
    uint32_t losses[PV_LOSS_COUNT];
};

/* A task without a thread goes with the oldest. */
static pv_thread_id thread_of(const struct job *job, const struct pv_runtime_task *task)
{
    struct pv_target *target = job->capture->target;
    struct pv_thread *thread = pv_map_pointer(&target->threads.by_tid, (uint64_t)task->tid);
    for (size_t i = 0; !thread; i++)
        if (target->threads.list.items[i]->activity != PV_ACTIVITY_ENDED ||
            i + 1 == target->threads.list.count)
            thread = target->threads.list.items[i];
    struct pv_capture capture = {.target = target,
                                 .time = job->capture->time,
                                 .thread = thread,
                                 .tracked = thread->attachment};
    return pv_identities_thread(job->resolver->identities, &capture);
}

/* `marker` may be NULL. */
static pv_stack_id add_marker(const struct job *job, pv_stack_id stack, const char *marker)
{
    struct pv_profile *profile = job->profile;
    return marker ? pv_profile_add_stack(profile, stack, pv_profile_add_marker(profile, marker))
                  : stack;
}

static pv_stack_id root_of(const struct job *job, const struct pv_task_place *place)
{
    if (place->depth)
        return 0;
    const struct pv_runtime_task *task = &job->read->list.items[place->task];
    return add_marker(job, add_marker(job, 0, task->why_no_thread), root_markers[place->root]);
}

static pv_stack_id add_loss(struct job *job, pv_stack_id stack, enum pv_loss loss)
{
    if (loss == PV_LOSS_NONE)
        return stack;
    job->losses[loss]++;
    return add_marker(job, stack, pv_loss_causes[loss].frame);
}

static pv_stack_id add_frames(struct job *job, pv_stack_id stack,
                              const struct pv_runtime_task *task)
{
    struct pv_task_resolver *resolver = job->resolver;
    stack = add_loss(job, stack, task->loss);
    for (uint32_t i = task->frame_count; i-- > 0;) {
        pv_frame_id id;
        if (pv_frame_names_find(resolver->names, job->profile, job->runtime,
                                &job->read->frames.frames.items[task->first_frame + i], &id))
            stack = pv_profile_add_stack(job->profile, stack, id);
        else
            stack = add_loss(job, stack, PV_LOSS_UNKNOWN_CODE);
    }
    if (!task->awaited)
        return stack;
    pv_text_cut(&resolver->text, 0);
    pv_text_printf(&resolver->text, "[awaiting %s]",
                   pv_text_string(&job->read->text) + task->awaited);
    return add_marker(job, stack, pv_text_string(&resolver->text));
}

static struct pv_resolved_labels labels_of(struct job *job, const struct pv_runtime_task *task)
{
    job->losses[PV_LOSS_LABELS] += task->labels.are_unconfirmed;
    return pv_label_resolver_take(job->resolver->labels, job->profile, &task->labels,
                                  &job->read->text, job->capture->target->id, NULL);
}

static void list_tasks(struct job *job)
{
    struct pv_task_resolver *resolver = job->resolver;
    struct pv_profile *profile = job->profile;
    uint32_t first_local = pv_locals_enter(profile, &job->read->locals).first;
    pv_thread_id thread = 0;
    PV_EACH (place, &resolver->order.places) {
        const struct pv_runtime_task *task = &job->read->list.items[place->task];
        uint32_t unknown = job->losses[PV_LOSS_UNKNOWN_CODE];
        thread = place->depth ? thread : thread_of(job, task);
        struct pv_task entry = {
            .thread = thread,
            .depth = place->depth,
            .address = task->address,
            .kind = pv_profile_add_string(profile, task->kind),
            .name = pv_profile_add_string(profile, pv_text_string(&job->read->text) + task->name),
            .is_running = task->is_running,
            .labels = labels_of(job, task).set,
            .stack = add_frames(job, root_of(job, place), task),
        };
        if (task->awaiter != PV_NO_AWAITER)
            entry.awaiter = job->read->list.items[task->awaiter].address;
        /* They are matched to frames by counting, which a frame without a name would upset. */
        if (unknown == job->losses[PV_LOSS_UNKNOWN_CODE])
            entry.locals = (struct pv_locals){first_local + task->first_local, task->local_count,
                                              task->frames_with_locals};
        pv_profile_add_task(profile, entry);
    }
    if (job->read->is_partial)
        pv_log_note("process %d may have more tasks: their list kept changing, or is too long",
                    job->capture->target->process->pid);
}

static pv_frame_id marker_of(const struct job *job, const struct pv_runtime_task *task)
{
    struct pv_task_resolver *resolver = job->resolver;
    const char *name = task->has_own_name ? pv_text_string(&job->read->text) + task->name : "";
    uint64_t key = pv_hash_bytes(name, strlen(name), (uintptr_t)task->kind);
    if (*name && resolver->markers.count >= NAME_LIMIT && !pv_map_find(&resolver->markers, key)) {
        name = "...";
        key = (uintptr_t)task->kind;
    }
    uint64_t *known = pv_map_slot(&resolver->markers, key);
    if (!*known) {
        pv_text_cut(&resolver->text, 0);
        pv_text_printf(&resolver->text, "[%s%s%s]", task->kind, *name ? ": " : "", name);
        *known = 1 + pv_profile_add_marker(job->profile, pv_text_string(&resolver->text));
    }
    return (pv_frame_id)*known - 1;
}

/* A task with labels is seldom like another, so it is a group at once. */
static void count_tasks(struct job *job, struct pv_task_reading *reading)
{
    struct pv_task_resolver *resolver = job->resolver;
    pv_stack_id stacks[PV_TASK_DEPTH_LIMIT] = {0};
    pv_thread_id thread = 0;
    pv_map_clear(&resolver->counts);
    PV_EACH (place, &resolver->order.places) {
        const struct pv_runtime_task *task = &job->read->list.items[place->task];
        thread = place->depth ? thread : thread_of(job, task);
        pv_stack_id stack = place->depth ? stacks[place->depth - 1] : root_of(job, place);
        stack = pv_profile_add_stack(job->profile, stack, marker_of(job, task));
        stack = stacks[place->depth] = add_frames(job, stack, task);
        struct pv_resolved_labels labels = labels_of(job, task);
        if (labels.set)
            PV_PUSH(&reading->groups, (struct pv_task_group){thread, stack, 1, labels});
        else if (!task->is_running)
            ++*pv_map_slot(&resolver->counts, pv_map_pair(thread, stack));
    }
    job->losses[PV_LOSS_TASKS_UNLISTED] += job->read->is_partial;
}

static void add_samples(struct pv_profile *profile, const struct pv_task_reading *reading,
                        size_t first, const uint32_t *losses, int64_t offset)
{
    for (int loss = 0; loss < PV_LOSS_COUNT; loss++)
        profile->run.losses[loss] += losses[loss];
    for (size_t i = first; i < reading->groups.count; i++) {
        const struct pv_task_group *group = &reading->groups.items[i];
        struct pv_sample sample = {offset,
                                   group->thread,
                                   group->stack,
                                   .state = PV_SAMPLE_SUSPENDED,
                                   .weight = 1,
                                   .labels = group->labels.set,
                                   .request = group->labels.request};
        pv_profile_add_alike(profile, &sample, group->count);
    }
}

/* Each of the process's runtimes adds to the reading of its tick. */
static void sample_tasks(struct job *job, struct pv_task_reading *reading, int64_t offset)
{
    if (reading->time != job->capture->time) {
        reading->groups.count = 0;
        *reading = (struct pv_task_reading){job->capture->time, .groups = reading->groups};
    }
    size_t first = reading->groups.count, position = 0;
    count_tasks(job, reading);
    for (const struct pv_map_entry *entry;
         (entry = pv_map_next(&job->resolver->counts, &position));)
        PV_PUSH(&reading->groups,
                (struct pv_task_group){(pv_thread_id)(entry->key >> 32), (pv_stack_id)entry->key,
                                       .count = (uint32_t)entry->value});
    for (int loss = 0; loss < PV_LOSS_COUNT; loss++)
        reading->losses[loss] += job->losses[loss];
    add_samples(job->profile, reading, first, job->losses, offset);
}

void pv_task_resolver_take(struct pv_task_resolver *resolver, struct pv_task_reading *reading,
                           const struct pv_capture *capture, int64_t offset)
{
    struct job job = {resolver, resolver->identities->profile, capture, capture->tasks,
                      .runtime = capture->tasks_runtime};
    if (!capture->tasks) {
        add_samples(job.profile, reading, 0, reading->losses, offset);
        return;
    }
    pv_task_order_make(&resolver->order, capture->tasks, resolver->use == PV_TASKS_LISTED);
    if (resolver->use == PV_TASKS_LISTED)
        list_tasks(&job);
    else
        sample_tasks(&job, reading, offset);
}

pv_stack_id pv_task_resolver_stack_awaiters(struct pv_task_resolver *resolver,
                                            const struct pv_capture *capture)
{
    const struct pv_runtime_tasks *awaiters = &capture->labels->awaiters;
    struct job job = {resolver, resolver->identities->profile, capture, awaiters,
                      .runtime = pv_capture_runtime(capture)};
    pv_stack_id stack = 0;
    for (size_t i = awaiters->list.count; i-- > 0;) {
        const struct pv_runtime_task *task = &awaiters->list.items[i];
        stack =
            add_frames(&job, pv_profile_add_stack(job.profile, stack, marker_of(&job, task)), task);
    }
    return stack;
}

void pv_task_resolver_release(struct pv_task_resolver *resolver)
{

    pv_task_order_release(&resolver->order);
    pv_map_release(&resolver->markers);
    pv_map_release(&resolver->counts);
    pv_text_release(&resolver->text);
}
