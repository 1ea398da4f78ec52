/* The dump for programs to read. */
#include <inttypes.h>

#include "format/dump/dump.h"
#include "format/io/escaped.h"
#include "profile/analysis/groups.h"
#include "profile/model/locals.h"

static const char *boolean(bool value)
{
    return value ? "true" : "false";
}

static void put_locals(FILE *out, const struct pv_profile *profile, struct pv_locals locals)
{
    fputs(locals.frames ? "[" : "null", out);
    for (uint32_t i = 0; i < locals.count; i++) {
        const struct pv_local *local = &profile->locals.items[locals.first + i];
        fputs(i ? ",\n" : "\n", out);
        pv_put_json(out, "        {\"name\": ", pv_profile_string(profile, local->name));
        fprintf(out, ", \"addr\": %" PRIu64 ", \"arg\": %s", local->address,
                boolean(local->is_argument));
        pv_put_json(out, ", \"repr\": ", pv_profile_string(profile, local->value));
        fputs("}", out);
    }
    fputs(locals.frames ? "]" : "", out);
}

static void put_frame(FILE *out, const struct pv_profile *profile, const struct pv_view *view,
                      const struct pv_frame *frame, struct pv_locals locals)
{
    pv_string_id file = frame->file ? frame->file : frame->module;
    pv_put_json(out, "      {\"name\": ", pv_profile_string(profile, frame->name));
    pv_put_json(out, ", \"filename\": ", pv_profile_string(profile, file));
    pv_put_json_or_null(out, ", \"module\": ", pv_profile_string(profile, frame->module));
    pv_put_json_or_null(out, ", \"short_filename\": ", pv_view_place(view, profile, frame));
    fprintf(out, ", \"line\": %d, \"locals\": ", pv_view_line(view, frame));
    put_locals(out, profile, locals);
    fprintf(out, ", \"is_entry\": %s, \"is_shim_entry\": false}", boolean(frame->is_entry));
}

static void put_frames(FILE *out, const struct pv_profile *profile, const struct pv_view *view,
                       pv_stack_id stack, struct pv_locals locals)
{
    struct pv_locals_walk walk = {.left = locals};
    fputs("[", out);
    for (pv_stack_id id = stack; id; id = profile->stacks.items[id].caller) {
        fputs(id == stack ? "\n" : ",\n", out);
        const struct pv_frame *frame = pv_profile_frame(profile, profile->stacks.items[id].frame);
        put_frame(out, profile, view, frame, pv_locals_next(&walk, profile, frame));
    }
    fputs(stack ? "\n    ]" : "]", out);
}

static void put_tasks(FILE *out, const struct pv_profile *profile, const struct pv_view *view,
                      pv_thread_id thread)
{
    const char *separator = "\n";
    fputs(",\n    \"tasks\": [", out);
    PV_EACH (task, &profile->tasks) {
        if (task->thread != thread)
            continue;
        fprintf(out, "%s    {\"id\": %" PRIu64, separator, task->address);
        pv_put_json(out, ", \"kind\": ", pv_profile_string(profile, task->kind));
        pv_put_json(out, ", \"name\": ", pv_profile_string(profile, task->name));
        fprintf(out, ", \"running\": %s, \"awaited_by\": ", boolean(task->is_running));
        if (task->awaiter)
            fprintf(out, "%" PRIu64 ", \"frames\": ", task->awaiter);
        else
            fputs("null, \"frames\": ", out);
        put_frames(out, profile, view, task->stack, task->locals);
        fputs("}", out);
        separator = ",\n";
    }
    fputs("]", out);
}

static void put_ancestry(FILE *out, const struct pv_profile *profile, pv_process_id id)
{
    size_t depth = 0;
    for (; id != PV_NO_PROCESS; id = profile->processes.items[id].parent, depth++) {
        const struct pv_profile_process *process = &profile->processes.items[id];
        fprintf(out, "{\"pid\": %d", process->pid);
        pv_put_json(out, ", \"command_line\": ", pv_profile_string(profile, process->command));
        fputs(", \"parent\": ", out);
    }
    fputs("null", out);
    while (depth--)
        fputs("}", out);
}

static void put_members(FILE *out, const struct pv_profile *profile, const struct pv_group *group)
{
    fputs(",\n    \"group\": [", out);
    for (size_t i = 0; i < group->count; i++) {
        const struct pv_profile_thread *thread = &profile->threads.items[group->samples[i].thread];
        fprintf(out, "%s\n      {\"pid\": %d, \"os_thread_id\": %d", i ? "," : "",
                profile->processes.items[thread->process].pid, thread->tid);
        pv_put_json_or_null(out, ", \"thread_name\": ", pv_profile_string(profile, thread->name));
        fprintf(out, ", \"active\": %s}", boolean(group->samples[i].state & PV_SAMPLE_ACTIVE));
    }
    fputs("\n    ]", out);
}

/* `group`, unless NULL, is the one that the thread stands for. */
static void put_thread(FILE *out, const struct pv_profile *profile, const struct pv_view *view,
                       const struct pv_timeline_row *sample, const struct pv_group *group)
{
    const struct pv_profile_thread *thread = &profile->threads.items[sample->thread];
    fprintf(out, "  {\n    \"pid\": %d", profile->processes.items[thread->process].pid);
    fprintf(out, ",\n    \"thread_id\": %" PRIu64, thread->runtime_id);
    pv_put_json_or_null(out, ",\n    \"thread_name\": ", pv_profile_string(profile, thread->name));
    fprintf(out, ",\n    \"os_thread_id\": %d", thread->tid);
    fprintf(out, ",\n    \"active\": %s", boolean(sample->state & PV_SAMPLE_ACTIVE));
    fprintf(out, ",\n    \"owns_gil\": %s", boolean(sample->state & PV_SAMPLE_HOLDS_GIL));
    if (thread->blocked_in) {
        pv_put_json(out, ",\n    \"blocked_in\": ", pv_profile_string(profile, thread->blocked_in));
        pv_put_json_or_null(
            out, ",\n    \"blocked_on\": ", pv_profile_string(profile, thread->blocked_on));
    }
    fputs(",\n    \"frames\": ", out);
    put_frames(out, profile, view, sample->stack, thread->locals);
    if (group)
        put_members(out, profile, group);
    if (view->tasks)
        put_tasks(out, profile, view, sample->thread);
    fputs(",\n    \"process_info\": ", out);
    put_ancestry(out, profile, view->processes ? thread->process : PV_NO_PROCESS);
    fputs("\n  }", out);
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

static void put_threads(FILE *out, const struct pv_profile *profile, const struct pv_view *view)
{
    for (size_t first = 0, end = 0; first < profile->timeline.count; first = end) {
        end = end_of_process(profile, first);
        for (size_t i = end; i > first; i--) {
            fputs(first == 0 && i == end ? "\n" : ",\n", out);
            put_thread(out, profile, view, &profile->timeline.items[i - 1], NULL);
        }
    }
}

static void put_groups(FILE *out, const struct pv_profile *profile, const struct pv_view *view)
{
    PV_AUTO(pv_groups) groups;
    pv_groups_init(&groups, profile);
    PV_EACH (group, &groups.list) {
        fputs(group == groups.list.items ? "\n" : ",\n", out);
        put_thread(out, profile, view, group->samples, group);
    }
}

void pv_dump_write_json(FILE *out, const struct pv_profile *profile, const struct pv_view *view)
{
    fputs("[", out);
    (view->folds_threads ? put_groups : put_threads)(out, profile, view);
    fputs(profile->timeline.count ? "\n]\n" : "]\n", out);
}
