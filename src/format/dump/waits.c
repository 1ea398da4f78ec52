#include "format/dump/waits.h"

#include <string.h>

#include "profile/analysis/blame.h"

/* How a wait is worded. The first row is for all others. */
static const struct wording {
    const char *what;
    const char *title;    /* in place of `what` */
    const char *relation; /* before the owner; NULL if the owner is what it waits for, to end */
} wordings[] = {
    {"", NULL, ", held by "},
    {"GIL", "the GIL", ", held by "},
    {"future", NULL, ", run by "},
    {"import", "the import of", ", under way in "},
    {"file lock", "a lock on", ", held by "},
    {"pipe", "the other end of", ", held by "},
    {"thread", "a thread", NULL},
    {"child process", "a child process", NULL},
};

static const struct wording *wording_of(const char *what)
{
    for (size_t i = 1; i < PV_COUNT(wordings); i++)
        if (strcmp(what, wordings[i].what) == 0)
            return &wordings[i];
    return wordings;
}

static const struct pv_profile_thread *owner_of(const struct pv_profile *profile,
                                                const struct pv_wait *wait)
{
    return wait->owner ? &profile->threads.items[wait->owner - 1] : NULL;
}

static const struct pv_frame *leaf_of(const struct pv_profile *profile, pv_stack_id stack)
{
    return pv_profile_frame(profile, profile->stacks.items[stack].frame);
}

static void put_place(const struct pv_dump_text *writer, const char *prefix,
                      const struct pv_frame *frame)
{
    pv_dump_put(writer, prefix, PV_GREEN, pv_profile_string(writer->profile, frame->name));
    pv_dump_put_place(writer, frame);
}

static void put_thread_name(const struct pv_dump_text *writer, const char *title, int32_t tid,
                            const struct pv_profile_thread *thread)
{
    fprintf(writer->out, "%s %d", title, tid);
    if (thread && thread->name) {
        pv_dump_put(writer, " \"", PV_PLAIN, pv_profile_string(writer->profile, thread->name));
        fputs("\"", writer->out);
    }
}

static void put_owner(const struct pv_dump_text *writer, const struct pv_profile_thread *waiter)
{
    const struct pv_wait *wait = &waiter->wait;
    if (wait->owner_tid)
        put_thread_name(writer, "thread", wait->owner_tid, owner_of(writer->profile, wait));
    if (wait->owner_has_ended)
        fputs("a thread that has ended", writer->out);
    else if (wait->owner_pid != writer->profile->processes.items[waiter->process].pid)
        fprintf(writer->out, "%sprocess %d", wait->owner_tid ? " of " : "", wait->owner_pid);
    else if (!wait->owner_tid)
        fputs("this process", writer->out);
}

static void put_awaited(const struct pv_dump_text *writer, const struct pv_profile_thread *waiter)
{
    const struct pv_profile *profile = writer->profile;
    const struct pv_wait *wait = &waiter->wait;
    const char *what = pv_profile_string(profile, wait->what);
    const struct wording *wording = wording_of(what);
    if (!wording->relation && wait->owner_pid && strcmp(what, "thread") != 0)
        fprintf(writer->out, "child process %d", wait->owner_pid);
    else if (!wording->relation && wait->owner_pid)
        put_owner(writer, waiter);
    else if (wording->title && wording->relation && !wait->object && strcmp(what, "GIL") != 0)
        pv_dump_put(writer, "a ", PV_BOLD, what);
    else
        pv_dump_put(writer, "", PV_BOLD, wording->title ?: what);
    if (wait->object)
        pv_dump_put(writer, " ", PV_CYAN, pv_profile_string(profile, wait->object));
    fputs(wording->relation ? "" : " to end", writer->out);
    fputs(wait->has_timeout ? " with a timeout" : "", writer->out);
    /* A `with` shows who took a lock. Another thread may have released it since, without a trace.
     */
    if (wording->relation && (wait->owner_pid || wait->owner_has_ended)) {
        fputs(wait->taken_at ? ", taken by " : wording->relation, writer->out);
        put_owner(writer, waiter);
    }
    if (wait->taken_at)
        put_place(writer, " at ", leaf_of(profile, wait->taken_at));
}

void pv_dump_put_wait(const struct pv_dump_text *writer, const struct pv_profile_thread *thread)
{
    if (!thread->wait.what)
        return;
    fputs("    [waits for ", writer->out);
    put_awaited(writer, thread);
    fputs("]\n", writer->out);
}

struct cycles {
    const struct pv_dump_text *writer;
    struct pv_map stacks; /* of deadlocked threads, by id */
    struct pv_map seen;
    struct pv_blame blame;
};

static void cycles_release(struct cycles *cycles)
{
    pv_map_release(&cycles->stacks);
    pv_map_release(&cycles->seen);
    pv_blame_release(&cycles->blame);
}

static void put_member(struct cycles *cycles, pv_thread_id id)
{
    const struct pv_dump_text *writer = cycles->writer;
    const struct pv_profile *profile = writer->profile;
    const struct pv_profile_thread *thread = &profile->threads.items[id];
    const uint64_t *stack = pv_map_find(&cycles->stacks, id);
    put_thread_name(writer, "    thread", thread->tid, thread);
    fprintf(writer->out, " of process %d", profile->processes.items[thread->process].pid);
    pv_dump_put_whereabouts(writer, thread->process);
    pv_blame_update(&cycles->blame);
    if (stack && *stack)
        put_place(writer, ", at ", pv_profile_frame(profile, cycles->blame.charged.items[*stack]));
    fputs("\n        waits for ", writer->out);
    put_awaited(writer, thread);
    fputs("\n", writer->out);
}

/* A dump that was read from a file may have anything in place of a cycle. */
static void put_cycle(struct cycles *cycles, pv_thread_id first)
{
    const struct pv_profile *profile = cycles->writer->profile;
    pv_dump_put(cycles->writer, "", PV_BOLD, "Deadlock:");
    fputs("\n", cycles->writer->out);
    for (uint32_t next = first + 1; next && profile->threads.items[next - 1].wait.is_deadlocked &&
                                    !pv_map_find(&cycles->seen, next - 1);
         next = profile->threads.items[next - 1].wait.owner) {
        pv_map_slot(&cycles->seen, next - 1);
        put_member(cycles, next - 1);
    }
    fputs("\n", cycles->writer->out);
}

void pv_dump_put_deadlocks(const struct pv_dump_text *writer)
{
    const struct pv_profile *profile = writer->profile;
    PV_AUTO(cycles) cycles = {writer, .blame.profile = profile};
    PV_EACH (sample, &profile->timeline)
        if (profile->threads.items[sample->thread].wait.is_deadlocked)
            *pv_map_slot(&cycles.stacks, sample->thread) = sample->stack;
    PV_EACH (sample, &profile->timeline)
        if (pv_map_find(&cycles.stacks, sample->thread) &&
            !pv_map_find(&cycles.seen, sample->thread))
            put_cycle(&cycles, sample->thread);
}

static void put_id(struct pv_json_writer *json, const char *key, int32_t id)
{
    if (id)
        pv_json_put_int(json, key, id);
    else
        pv_json_put_null(json, key);
}

static void put_taken_at(struct pv_json_writer *json, const struct pv_profile *profile,
                         const struct pv_view *view, const struct pv_frame *frame)
{
    pv_json_begin_object(json, "taken_at");
    pv_json_put_string(json, "name", pv_profile_string(profile, frame->name));
    pv_json_put_string(json, "filename", pv_profile_string(profile, frame->file));
    pv_json_put_string_or_null(json, "short_filename", pv_view_place(view, profile, frame));
    pv_json_put_int(json, "line", pv_view_line(view, frame));
    pv_json_end_object(json);
}

void pv_dump_put_wait_keys(struct pv_json_writer *json, const struct pv_profile *profile,
                           const struct pv_view *view, const struct pv_wait *wait)
{
    if (view->is_strict)
        return;
    if (wait->what) {
        pv_json_begin_object(json, "waits_for");
        pv_json_put_string(json, "what", pv_profile_string(profile, wait->what));
        pv_json_put_string_or_null(json, "object", pv_profile_string(profile, wait->object));
        put_id(json, "pid", wait->owner_pid);
        put_id(json, "os_thread_id", wait->owner_tid);
        pv_json_put_bool(json, "has_timeout", wait->has_timeout);
        pv_json_put_bool(json, "owner_has_ended", wait->owner_has_ended);
        if (wait->taken_at)
            put_taken_at(json, profile, view, leaf_of(profile, wait->taken_at));
        else
            pv_json_put_null(json, "taken_at");
        pv_json_end_object(json);
    } else {
        pv_json_put_null(json, "waits_for");
    }
    pv_json_put_bool(json, "deadlocked", wait->is_deadlocked);
}
