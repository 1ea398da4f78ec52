/* `dump --json`, with py-spy's keys and some more. */
#include "base/json_writer.h"
#include "format/dump/dump.h"
#include "format/dump/labels.h"
#include "format/dump/waits.h"
#include "profile/analysis/groups.h"
#include "profile/model/locals.h"

static void put_locals(struct pv_json_writer *json, const struct pv_profile *profile,
                       struct pv_locals locals)
{
    if (!locals.frames) {
        pv_json_put_null(json, "locals");
        return;
    }
    pv_json_begin_array(json, "locals");
    for (uint32_t i = 0; i < locals.count; i++) {
        const struct pv_local *local = &profile->locals.items[locals.first + i];
        pv_json_begin_object(json, NULL);
        pv_json_put_string(json, "name", pv_profile_string(profile, local->name));
        pv_json_put_uint(json, "addr", local->address);
        pv_json_put_bool(json, "arg", local->is_argument);
        pv_json_put_string(json, "repr", pv_profile_string(profile, local->value));
        pv_json_end_object(json);
    }
    pv_json_end_array(json);
}

static void put_frames(struct pv_json_writer *json, const struct pv_profile *profile,
                       const struct pv_view *view, pv_stack_id stack, struct pv_locals locals)
{
    struct pv_locals_walk walk = {.left = locals};
    pv_json_begin_array(json, "frames");
    for (; stack; stack = profile->stacks.items[stack].caller) {
        const struct pv_frame *frame =
            pv_profile_frame(profile, profile->stacks.items[stack].frame);
        pv_json_begin_object(json, NULL);
        pv_json_put_string(json, "name", pv_profile_string(profile, frame->name));
        pv_json_put_string(json, "filename",
                           pv_profile_string(profile, frame->file ?: frame->module));
        pv_json_put_string_or_null(json, "module", pv_profile_string(profile, frame->module));
        pv_json_put_string_or_null(json, "short_filename", pv_view_place(view, profile, frame));
        pv_json_put_int(json, "line", pv_view_line(view, frame));
        put_locals(json, profile, pv_locals_next(&walk, profile, frame));
        pv_json_put_bool(json, "is_entry", frame->is_entry);
        pv_json_put_bool(json, "is_shim_entry", false);
        pv_json_end_object(json);
    }
    pv_json_end_array(json);
}

static void put_tasks(struct pv_json_writer *json, const struct pv_profile *profile,
                      const struct pv_view *view, pv_thread_id thread)
{
    pv_json_begin_array(json, "tasks");
    const struct pv_profile_thread *entry = &profile->threads.items[thread];
    for (uint32_t i = entry->first_task; i < entry->end_task; i++) {
        const struct pv_task *task = &profile->tasks.items[i];
        if (task->thread != thread)
            continue;
        pv_json_begin_object(json, NULL);
        pv_json_put_uint(json, "id", task->address);
        pv_json_put_string(json, "kind", pv_profile_string(profile, task->kind));
        pv_json_put_string(json, "name", pv_profile_string(profile, task->name));
        pv_json_put_bool(json, "running", task->is_running);
        if (task->awaiter)
            pv_json_put_uint(json, "awaited_by", task->awaiter);
        else
            pv_json_put_null(json, "awaited_by");
        pv_dump_put_label_keys(json, profile, task->labels);
        put_frames(json, profile, view, task->stack, task->locals);
        pv_json_end_object(json);
    }
    pv_json_end_array(json);
}

static void put_ancestry(struct pv_json_writer *json, const struct pv_profile *profile,
                         pv_process_id id)
{
    const char *key = "process_info";
    size_t depth = 0;
    for (; id != PV_NO_PROCESS; id = profile->processes.items[id].parent, depth++) {
        const struct pv_profile_process *process = &profile->processes.items[id];
        pv_json_begin_object(json, key);
        pv_json_put_int(json, "pid", process->pid);
        pv_json_put_string(json, "command_line", pv_profile_string(profile, process->command));
        key = "parent";
    }
    pv_json_put_null(json, key);
    while (depth--)
        pv_json_end_object(json);
}

static void put_process(struct pv_json_writer *json, const struct pv_profile *profile,
                        const struct pv_view *view, pv_process_id id)
{
    const struct pv_placement *placement = &profile->processes.items[id].placement;
    pv_json_put_int(json, "pid", profile->processes.items[id].pid);
    if (view->is_strict && !view->is_merged)
        return;
    pv_json_put_string_or_null(json, "host", pv_profile_string(profile, placement->host));
    if (placement->source)
        pv_json_put_string(json, "source", pv_profile_string(profile, placement->source));
    if (placement->has_rank)
        pv_json_put_int(json, "rank", placement->rank);
    else
        pv_json_put_null(json, "rank");
    if (placement->inherits_rank)
        pv_json_put_bool(json, "inherits_rank", true);
}

static void put_members(struct pv_json_writer *json, const struct pv_profile *profile,
                        const struct pv_view *view, const struct pv_group *group)
{
    pv_json_begin_array(json, "group");
    for (size_t i = 0; i < group->count; i++) {
        const struct pv_profile_thread *thread = &profile->threads.items[group->samples[i].thread];
        pv_json_begin_object(json, NULL);
        put_process(json, profile, view, thread->process);
        pv_json_put_int(json, "os_thread_id", thread->tid);
        pv_json_put_string_or_null(json, "thread_name", pv_profile_string(profile, thread->name));
        pv_json_put_bool(json, "active", group->samples[i].state & PV_SAMPLE_ACTIVE);
        pv_dump_put_label_keys(json, profile, pv_dump_labels_of(profile, &group->samples[i]));
        if (thread->wait.what)
            pv_dump_put_wait_keys(json, profile, view, &thread->wait);
        pv_json_end_object(json);
    }
    pv_json_end_array(json);
}

/* `group`, unless NULL, is the one that the thread stands for. */
static void put_thread(struct pv_json_writer *json, const struct pv_profile *profile,
                       const struct pv_view *view, const struct pv_timeline_row *sample,
                       const struct pv_group *group)
{
    const struct pv_profile_thread *thread = &profile->threads.items[sample->thread];
    pv_json_begin_object(json, NULL);
    put_process(json, profile, view, thread->process);
    pv_json_put_uint(json, "thread_id", thread->runtime_id);
    pv_json_put_string_or_null(json, "thread_name", pv_profile_string(profile, thread->name));
    pv_json_put_int(json, "os_thread_id", thread->tid);
    pv_json_put_bool(json, "active", sample->state & PV_SAMPLE_ACTIVE);
    pv_json_put_bool(json, "owns_gil", sample->state & PV_SAMPLE_HOLDS_GIL);
    pv_dump_put_label_keys(json, profile, pv_dump_labels_of(profile, sample));
    if (thread->blocked_in) {
        pv_json_put_string(json, "blocked_in", pv_profile_string(profile, thread->blocked_in));
        pv_json_put_string_or_null(json, "blocked_on",
                                   pv_profile_string(profile, thread->blocked_on));
    }
    pv_dump_put_wait_keys(json, profile, view, &thread->wait);
    put_frames(json, profile, view, sample->stack, thread->locals);
    if (group)
        put_members(json, profile, view, group);
    if (view->tasks)
        put_tasks(json, profile, view, sample->thread);
    put_ancestry(json, profile, view->processes ? thread->process : PV_NO_PROCESS);
    pv_json_end_object(json);
}

static pv_process_id process_at(const struct pv_profile *profile, size_t index)
{
    return profile->threads.items[profile->timeline.items[index].thread].process;
}

static size_t end_of_process(const struct pv_profile *profile, size_t first)
{
    size_t end = first + 1;
    while (end < profile->timeline.count && process_at(profile, end) == process_at(profile, first))
        end++;
    return end;
}

static void put_threads(struct pv_json_writer *json, const struct pv_profile *profile,
                        const struct pv_view *view)
{
    for (size_t first = 0, end = 0; first < profile->timeline.count; first = end) {
        end = end_of_process(profile, first);
        for (size_t i = end; i > first; i--)
            put_thread(json, profile, view, &profile->timeline.items[i - 1], NULL);
    }
}

static void put_groups(struct pv_json_writer *json, const struct pv_profile *profile,
                       const struct pv_view *view)
{
    PV_AUTO(pv_groups) groups;
    pv_groups_init(&groups, profile);
    PV_EACH (group, &groups.list)
        put_thread(json, profile, view, group->samples, group);
}

void pv_dump_write_json(FILE *out, const struct pv_profile *profile, const struct pv_view *view)
{
    /* Each frame gets a line; those of tasks lie deeper. */
    PV_AUTO(pv_json_writer) json = {
        .out = out, .wrap_depth = view->tasks ? 5 : 3, .is_pretty = true};
    pv_json_begin_array(&json, NULL);
    (view->folds_threads ? put_groups : put_threads)(&json, profile, view);
    pv_json_end_array(&json);
}
