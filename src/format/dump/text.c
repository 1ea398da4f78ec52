/* The dump for people to read. */
#include "format/dump/text.h"

#include <ctype.h>

#include "base/alloc.h"
#include "format/dump/dump.h"
#include "format/dump/labels.h"
#include "format/dump/waits.h"
#include "format/io/escaped.h"
#include "profile/model/locals.h"
#include "profile/view/process_name.h"

#define RULE "----------------------------------------"
#define INDENT 4

void pv_dump_put(const struct pv_dump_text *writer, const char *prefix, const char *style,
                 const char *text)
{
    bool is_styled = writer->colour && style;
    fputs(prefix, writer->out);
    if (is_styled)
        fprintf(writer->out, "\x1b[%sm", style);
    pv_escaped_write(writer->out, text, PV_ESCAPE_TERMINAL);
    if (is_styled)
        fputs("\x1b[0m", writer->out);
}

static void put_string(const struct pv_dump_text *writer, const char *prefix, const char *style,
                       pv_string_id id)
{
    pv_dump_put(writer, prefix, style, pv_profile_string(writer->profile, id));
}

static void put_number(const struct pv_dump_text *writer, const char *prefix, const char *style,
                       int32_t number)
{
    PV_AUTO_FREE char *digits = pv_sprintf("%d", number);
    pv_dump_put(writer, prefix, style, digits);
}

void pv_dump_put_whereabouts(const struct pv_dump_text *writer, pv_process_id id)
{
    if (!writer->view->is_merged)
        return;
    const struct pv_profile_process *process = &writer->profile->processes.items[id];
    PV_AUTO(pv_text) text = {0};
    if (process->placement.has_rank)
        pv_text_printf(&text, " (rank %d)", process->placement.rank);
    pv_process_add_whereabouts(writer->profile, process, &text);
    pv_dump_put(writer, "", PV_PLAIN, pv_text_string(&text));
}

void pv_dump_put_command(const struct pv_dump_text *writer, const char *title, pv_process_id id)
{
    const struct pv_profile_process *process = &writer->profile->processes.items[id];
    put_number(writer, title, PV_BOLD_YELLOW, process->pid);
    pv_dump_put_whereabouts(writer, id);
    if (process->command || !writer->view->is_merged)
        put_string(writer, ": ", PV_PLAIN, process->command);
    fputs("\n", writer->out);
}

/* A merge knows none of this but the rank, which is in the line before. */
static void put_program(const struct pv_dump_text *writer, const struct pv_profile_process *process)
{
    if (process->runtime) {
        put_string(writer, "", PV_BOLD, process->runtime);
        put_string(writer, " (", PV_FAINT, process->executable);
        fputs(")", writer->out);
    } else {
        put_string(writer, "", PV_FAINT, process->executable);
    }
    fputs("\n", writer->out);
    if (process->placement.has_rank && !writer->view->is_strict) {
        put_number(writer, "Rank ", PV_BOLD_YELLOW, process->placement.rank);
        if (process->placement.host)
            put_string(writer, " on ", PV_PLAIN, process->placement.host);
        fputs("\n", writer->out);
    }
}

static void put_process(const struct pv_dump_text *writer, pv_process_id id)
{
    const struct pv_profile_process *process = &writer->profile->processes.items[id];
    pv_dump_put_command(writer, "Process ", id);
    if (!writer->view->is_merged)
        put_program(writer, process);
    if (process->parent != PV_NO_PROCESS)
        pv_dump_put_command(writer, "Parent Process ", process->parent);
    fputs("\n", writer->out);
}

static void put_margin(const struct pv_dump_text *writer)
{
    fprintf(writer->out, "%*s", writer->margin, "");
}

void pv_dump_put_place(const struct pv_dump_text *writer, const struct pv_frame *frame)
{
    const char *place = pv_view_place(writer->view, writer->profile, frame);
    int32_t line = pv_view_line(writer->view, frame);
    if (*place) {
        pv_dump_put(writer, " (", PV_CYAN, place);
        if (line)
            put_number(writer, ":", PV_FAINT, line);
        fputs(")", writer->out);
    }
}

static void put_frame(const struct pv_dump_text *writer, const struct pv_frame *frame)
{
    put_margin(writer);
    put_string(writer, "    ", frame->kind == PV_FRAME_MARKER ? PV_FAINT : PV_GREEN, frame->name);
    pv_dump_put_place(writer, frame);
    fputs("\n", writer->out);
}

static void put_locals(const struct pv_dump_text *writer, struct pv_locals locals)
{
    for (uint32_t i = 0; i < locals.count; i++) {
        const struct pv_local *local = &writer->profile->locals.items[locals.first + i];
        if (i == 0 || local->is_argument != local[-1].is_argument) {
            put_margin(writer);
            pv_dump_put(writer, "        ", PV_FAINT,
                        local->is_argument ? "Arguments:" : "Locals:");
            fputs("\n", writer->out);
        }
        put_margin(writer);
        put_string(writer, "            ", PV_PLAIN, local->name);
        put_string(writer, ": ", PV_PLAIN, local->value);
        fputs("\n", writer->out);
    }
}

static void put_stack(const struct pv_dump_text *writer, pv_stack_id stack, struct pv_locals locals)
{
    const struct pv_profile *profile = writer->profile;
    struct pv_locals_walk walk = {.left = locals};
    for (pv_stack_id id = stack; id; id = profile->stacks.items[id].caller) {
        const struct pv_frame *frame = pv_profile_frame(profile, profile->stacks.items[id].frame);
        put_frame(writer, frame);
        struct pv_locals own = pv_locals_next(&walk, profile, frame);
        put_locals(writer, own);
        if (locals.frames && !own.frames && frame->kind == PV_FRAME_PYTHON) {
            fputs("        [too many locals: none are shown from here on]\n", writer->out);
            locals.frames = 0;
        }
    }
}

static void put_task(struct pv_dump_text writer, const struct pv_task *task)
{
    writer.margin = (int)(task->depth + 1) * INDENT;
    const char *kind = pv_profile_string(writer.profile, task->kind);
    fprintf(writer.out, "%*s%c%s", writer.margin, "", toupper(*kind), kind + 1);
    put_string(&writer, " \"", PV_BOLD_YELLOW, task->name);
    fprintf(writer.out, "\" (%s)\n", task->is_running ? "running" : "suspended");
    pv_dump_put_labels(&writer, task->labels);
    put_stack(&writer, task->stack, task->locals);
}

static const char *state_name(uint32_t state)
{
    if (!(state & PV_SAMPLE_ACTIVE))
        return "idle";
    return state & PV_SAMPLE_HOLDS_GIL ? "active+gil" : "active";
}

void pv_dump_put_thread(const struct pv_dump_text *writer, const struct pv_timeline_row *sample)
{
    const struct pv_profile *profile = writer->profile;
    const struct pv_profile_thread *thread = &profile->threads.items[sample->thread];
    put_number(writer, "Thread ", PV_BOLD_YELLOW, thread->tid);
    fprintf(writer->out, " (%s)", state_name(sample->state));
    if (thread->name) {
        put_string(writer, ": \"", PV_PLAIN, thread->name);
        fputs("\"", writer->out);
    }
    fputs("\n", writer->out);
    pv_dump_put_labels(writer, pv_dump_labels_of(profile, sample));
    pv_dump_put_wait(writer, thread);
    if (thread->blocked_in) {
        put_string(writer, "    [blocked in ", PV_BOLD, thread->blocked_in);
        if (thread->blocked_on)
            put_string(writer, " on ", PV_CYAN, thread->blocked_on);
        fputs("]\n", writer->out);
    }
    put_stack(writer, sample->stack, thread->locals);
    for (uint32_t i = thread->first_task; i < thread->end_task; i++)
        if (profile->tasks.items[i].thread == sample->thread)
            put_task(*writer, &profile->tasks.items[i]);
}

void pv_dump_write_text(FILE *out, const struct pv_profile *profile, const struct pv_view *view,
                        bool colour)
{
    const struct pv_dump_text writer = {out, profile, view, colour, 0};
    pv_dump_put_deadlocks(&writer);
    if (view->folds_threads) {
        pv_dump_put_groups(&writer);
        return;
    }
    pv_process_id current = PV_NO_PROCESS;
    PV_EACH (sample, &profile->timeline) {
        pv_process_id process = profile->threads.items[sample->thread].process;
        if (process != current) {
            if (current != PV_NO_PROCESS) {
                pv_dump_put(&writer, "\n", PV_FAINT, RULE RULE);
                fputs("\n", out);
            }
            put_process(&writer, process);
            current = process;
        }
        pv_dump_put_thread(&writer, sample);
    }
}
