#include "resolve/tasks/tasks.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "base/log.h"
#include "resolve/identities.h"
#include "resolve/stack/locals.h"

enum {
    /* Names such as "request 8f3a" would make every stack distinct, without end. */
    NAME_LIMIT = 256,
    /* Reading tasks gets this small a share of time, so that threads keep their rate. */
    READING_SPACING = 20,
    /* Over about so many readings their cost is averaged. */
    COST_MEMORY = 4,
};

static const char *const root_markers[] = {
    [PV_ROOT_IN_CYCLE] = "[await cycle]",
    [PV_ROOT_TOO_DEEP] = "[awaiters left out]",
};

struct group {
    pv_thread_id thread;
    pv_stack_id stack;
    uint32_t count;
};

/* A target's last reading, as its task_notes. */
struct reading {
    unsigned image;
    int64_t next, usual_cost;
    uint32_t losses[PV_LOSS_COUNT];
    size_t count;
    struct group groups[];
};

/* The work on one target's tasks. */
struct job {
    struct pv_task_resolver *resolver;
    struct pv_target *target;
    int64_t time;
    uint32_t losses[PV_LOSS_COUNT];
};

void pv_task_resolver_note(const struct pv_task_resolver *resolver,
                           const struct pv_capture *capture)
{
    struct pv_runtime *runtime = capture->target->runtime;
    if (resolver->use == PV_TASKS_LISTED && runtime && capture->stack &&
        capture->stack->frames.count)
        runtime->language->note_running(runtime);
}

/* A task without a thread goes with the oldest. */
static pv_thread_id thread_of(const struct job *job, const struct pv_runtime_task *task)
{
    struct pv_target *target = job->target;
    struct pv_thread *thread = pv_map_pointer(&target->threads.by_tid, (uint64_t)task->tid);
    for (size_t i = 0; !thread; i++)
        if (target->threads.list.items[i]->activity != PV_ACTIVITY_ENDED ||
            i + 1 == target->threads.list.count)
            thread = target->threads.list.items[i];
    struct pv_capture capture = {target, thread, pv_target_track(target, thread),
                                 .time = job->time};
    return pv_identities_thread(job->resolver->profile, &capture);
}

/* `marker` may be NULL. */
static pv_stack_id add_marker(const struct job *job, pv_stack_id stack, const char *marker)
{
    struct pv_profile *profile = job->resolver->profile;
    return marker ? pv_profile_add_stack(profile, stack, pv_profile_add_marker(profile, marker))
                  : stack;
}

static pv_stack_id root_of(const struct job *job, const struct pv_task_place *place)
{
    if (place->depth)
        return 0;
    const struct pv_runtime_task *task = &job->resolver->read.list.items[place->task];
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
        if (pv_frame_names_find(resolver->names, resolver->profile, job->target->runtime,
                                &resolver->read.frames.frames.items[task->first_frame + i], &id))
            stack = pv_profile_add_stack(resolver->profile, stack, id);
        else
            stack = add_loss(job, stack, PV_LOSS_UNKNOWN_CODE);
    }
    if (!task->awaited)
        return stack;
    pv_text_cut(&resolver->text, 0);
    pv_text_printf(&resolver->text, "[awaiting %s]",
                   pv_text_string(&resolver->read.text) + task->awaited);
    return add_marker(job, stack, pv_text_string(&resolver->text));
}

static void list_tasks(struct job *job)
{
    struct pv_task_resolver *resolver = job->resolver;
    struct pv_profile *profile = resolver->profile;
    uint32_t first_local = pv_locals_enter(profile, &resolver->read.locals).first;
    pv_thread_id thread = 0;
    PV_EACH (place, &resolver->order.places) {
        const struct pv_runtime_task *task = &resolver->read.list.items[place->task];
        uint32_t unknown = job->losses[PV_LOSS_UNKNOWN_CODE];
        thread = place->depth ? thread : thread_of(job, task);
        struct pv_task entry = {
            .thread = thread,
            .depth = place->depth,
            .address = task->address,
            .kind = pv_profile_add_string(profile, task->kind),
            .name =
                pv_profile_add_string(profile, pv_text_string(&resolver->read.text) + task->name),
            .is_running = task->is_running,
            .stack = add_frames(job, root_of(job, place), task),
        };
        if (task->awaiter != PV_NO_AWAITER)
            entry.awaiter = resolver->read.list.items[task->awaiter].address;
        /* They are matched to frames by counting, which a frame without a name would upset. */
        if (unknown == job->losses[PV_LOSS_UNKNOWN_CODE])
            entry.locals = (struct pv_locals){first_local + task->first_local, task->local_count,
                                              task->frames_with_locals};
        PV_PUSH(&profile->tasks, entry);
    }
    if (resolver->read.is_partial)
        pv_log_note("process %d may have more tasks: their list kept changing, or is too long",
                    job->target->process->pid);
}

static pv_frame_id marker_of(struct pv_task_resolver *resolver, const struct pv_runtime_task *task)
{
    const char *name = task->has_own_name ? pv_text_string(&resolver->read.text) + task->name : "";
    uint64_t key = pv_hash_bytes(name, strlen(name), (uintptr_t)task->kind);
    if (*name && resolver->markers.count >= NAME_LIMIT && !pv_map_find(&resolver->markers, key)) {
        name = "...";
        key = (uintptr_t)task->kind;
    }
    uint64_t *known = pv_map_slot(&resolver->markers, key);
    if (!*known) {
        pv_text_cut(&resolver->text, 0);
        pv_text_printf(&resolver->text, "[%s%s%s]", task->kind, *name ? ": " : "", name);
        *known = 1 + pv_profile_add_marker(resolver->profile, pv_text_string(&resolver->text));
    }
    return (pv_frame_id)*known - 1;
}

static void count_tasks(struct job *job)
{
    struct pv_task_resolver *resolver = job->resolver;
    pv_stack_id stacks[PV_TASK_DEPTH_LIMIT] = {0};
    pv_thread_id thread = 0;
    pv_map_clear(&resolver->counts);
    PV_EACH (place, &resolver->order.places) {
        const struct pv_runtime_task *task = &resolver->read.list.items[place->task];
        thread = place->depth ? thread : thread_of(job, task);
        pv_stack_id stack = place->depth ? stacks[place->depth - 1] : root_of(job, place);
        stack = pv_profile_add_stack(resolver->profile, stack, marker_of(resolver, task));
        stack = stacks[place->depth] = add_frames(job, stack, task);
        if (!task->is_running)
            ++*pv_map_slot(&resolver->counts, pv_map_pair(thread, stack));
    }
    job->losses[PV_LOSS_TASKS_UNLISTED] += resolver->read.is_partial;
}

static void read_tasks(struct job *job)
{
    struct pv_task_resolver *resolver = job->resolver;
    struct pv_runtime *runtime = job->target->runtime;
    resolver->read.matches_stacks = resolver->use == PV_TASKS_LISTED;
    runtime->language->read_tasks(runtime, &resolver->read);
    pv_task_order_make(&resolver->order, &resolver->read, resolver->use == PV_TASKS_LISTED);
    if (pv_text_length(&resolver->read.refusal) && !resolver->has_refused) {
        pv_log_note("process %d: cannot read the tasks of %s", job->target->process->pid,
                    pv_text_string(&resolver->read.refusal));
        resolver->has_refused = true;
    }
}

/* How long it stands is settled beforehand, or moments with many tasks would weigh too much. */
static struct reading *renew(struct job *job, struct reading *reading)
{
    int64_t usual_cost = reading ? reading->usual_cost : 0;
    int64_t began = pv_clock_read(CLOCK_THREAD_CPUTIME_ID);
    read_tasks(job);
    count_tasks(job);
    int64_t cost = pv_clock_read(CLOCK_THREAD_CPUTIME_ID) - began;

    const struct pv_map *counts = &job->resolver->counts;
    reading = pv_resize(reading, 1, sizeof(*reading) + counts->count * sizeof(struct group));
    *reading = (struct reading){
        .image = job->target->image,
        .next = job->time + usual_cost * READING_SPACING,
        .usual_cost = usual_cost + (cost - usual_cost) / COST_MEMORY,
    };
    memcpy(reading->losses, job->losses, sizeof(job->losses));
    size_t position = 0;
    for (const struct pv_map_entry *entry; (entry = pv_map_next(counts, &position));)
        reading->groups[reading->count++] = (struct group){
            (pv_thread_id)(entry->key >> 32), (pv_stack_id)entry->key, (uint32_t)entry->value};
    return reading;
}

static void add_samples(struct pv_profile *profile, const struct reading *reading, int64_t offset)
{
    for (int loss = 0; loss < PV_LOSS_COUNT; loss++)
        profile->run.losses[loss] += reading->losses[loss];
    for (const struct group *group = reading->groups; group < reading->groups + reading->count;
         group++) {
        struct pv_sample sample = {offset, group->thread, group->stack,
                                   .state = PV_SAMPLE_SUSPENDED, .weight = 1};
        pv_profile_add_alike(profile, &sample, group->count);
    }
}

void pv_task_resolver_tick(struct pv_task_resolver *resolver, struct pv_target *target,
                           int64_t time, int64_t offset)
{
    if (resolver->use == PV_TASKS_IGNORED || !target->runtime || target->has_ended ||
        !target->threads.list.count)
        return;
    struct job job = {resolver, target, .time = time};
    if (resolver->use == PV_TASKS_LISTED) {
        read_tasks(&job);
        list_tasks(&job);
        return;
    }
    struct reading *reading = target->task_notes;
    if (!reading || reading->image != target->image || time >= reading->next)
        target->task_notes = reading = renew(&job, reading);
    add_samples(resolver->profile, reading, offset);
}

void pv_task_resolver_release(struct pv_task_resolver *resolver)
{
    pv_runtime_tasks_release(&resolver->read);
    pv_task_order_release(&resolver->order);
    pv_map_release(&resolver->markers);
    pv_map_release(&resolver->counts);
    pv_text_release(&resolver->text);
}
