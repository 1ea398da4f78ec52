/* Chrome's trace events: a slice for each stretch of samples in which a thread kept a frame. */
#include "base/alloc.h"
#include "base/clock.h"
#include "base/json_writer.h"
#include "format/table.h"
#include "profile/model/run.h"
#include "profile/model/values.h"
#include "profile/view/captions.h"
#include "profile/view/process_name.h"

/* Suspended tasks overlap, so they get further rows: the thread's id plus multiples of this, which
 * is above any id that Linux gives. */
#define LANE_SPACING 10000000

struct row {
    int32_t pid;
    int64_t tid;
    const struct pv_timeline_row *last; /* NULL if no slice is open */
    int64_t last_tick;                  /* the time of that sample's last */
    /* Of a thread's own row: how many of its tasks were seen in the tick at that time. */
    int64_t task_time, task_count;
};

struct writer {
    struct pv_json_writer json;
    const struct pv_profile *profile;
    int64_t period;

    struct pv_captions captions;
    PV_ARRAY(char *) members; /* by caption: what all its events have in common, as JSON */
    struct pv_path before, after;

    PV_ARRAY(struct row) rows; /* of the viewer. After exec, two threads share one. */
    struct pv_intern row_ids;  /* by pid and tid */
};

static void writer_release(struct writer *writer)
{
    pv_json_writer_release(&writer->json);
    pv_captions_release(&writer->captions);
    PV_EACH (members, &writer->members)
        free(*members);
    PV_ARRAY_RELEASE(&writer->members);
    pv_path_release(&writer->before);
    pv_path_release(&writer->after);
    PV_ARRAY_RELEASE(&writer->rows);
    pv_intern_release(&writer->row_ids);
}

static int32_t pid_of(const struct pv_profile *profile, const struct pv_profile_thread *thread)
{
    return profile->processes.items[thread->process].pid;
}

static void begin_event(struct writer *writer, const char *phase, int32_t pid, int64_t tid,
                        int64_t time)
{
    struct pv_json_writer *json = &writer->json;
    pv_json_begin_object(json, NULL);
    pv_json_put_string(json, "ph", phase);
    pv_json_put_string(json, "cat", writer->captions.view.is_strict ? "py-spy" : "pitviper");
    pv_json_put_int(json, "pid", pid);
    pv_json_put_int(json, "tid", tid);
    pv_json_put_int(json, "ts", time / PV_MICROSECOND);
}

static void put_name(struct writer *writer, const char *kind, int32_t pid, int64_t tid,
                     const char *name)
{
    if (!*name)
        return;
    begin_event(writer, "M", pid, tid, 0);
    struct pv_json_writer *json = &writer->json;
    pv_json_put_string(json, "name", kind);
    pv_json_begin_object(json, "args");
    pv_json_put_string(json, "name", name);
    pv_json_end_object(json);
    pv_json_end_object(json);
}

static void put_names(struct writer *writer)
{
    const struct pv_profile *profile = writer->profile;
    PV_EACH (process, &profile->processes)
        put_name(writer, "process_name", process->pid, process->pid,
                 pv_process_name(profile, process));
    PV_EACH (thread, &profile->threads)
        put_name(writer, "thread_name", pid_of(profile, thread), thread->tid,
                 pv_profile_string(profile, thread->name));
}

static char *spell_members(const struct pv_caption *caption, const struct pv_view *view)
{
    PV_AUTO(pv_json_writer) writer = {0};
    struct pv_json_writer *json = &writer;
    pv_json_put_string(json, "name", caption->name);
    pv_json_begin_object(json, "args");
    pv_json_put_string(json, "filename", caption->place);
    if (view->lines == PV_LINES_NONE)
        pv_json_put_null(json, "line");
    else
        pv_json_put_int(json, "line", caption->line);
    pv_json_end_object(json);
    return pv_strdup(pv_text_string(&writer.text));
}

static void put_edge(struct writer *writer, const char *phase, const struct row *row,
                     pv_caption_id caption, int64_t time)
{
    for (pv_caption_id next = (pv_caption_id)writer->members.count; next <= caption; next++)
        PV_PUSH(&writer->members,
                spell_members(pv_captions_get(&writer->captions, next), &writer->captions.view));
    begin_event(writer, phase, row->pid, row->tid, time);
    pv_json_put_encoded(&writer->json, NULL, writer->members.items[caption]);
    pv_json_end_object(&writer->json);
}

static size_t common_depth(const struct pv_path *a, const struct pv_path *b)
{
    size_t depth = 0, most = PV_MIN(a->captions.count, b->captions.count);
    while (depth < most && a->captions.items[depth] == b->captions.items[depth])
        depth++;
    return depth;
}

/* Ends the row's slices that lie below `depth`. Their path is in `before`. */
static void end_slices(struct writer *writer, const struct row *row, size_t depth, int64_t time)
{
    for (size_t i = writer->before.captions.count; i > depth; i--)
        put_edge(writer, "E", row, writer->before.captions.items[i - 1], time);
}

/* `overhang` is how long its last tick lasts. */
static void end_row(struct writer *writer, struct row *row, int64_t overhang)
{
    if (!row->last)
        return;
    pv_captions_trace(&writer->captions, row->last->thread, row->last->stack, &writer->before);
    end_slices(writer, row, 0, row->last_tick + overhang);
    row->last = NULL;
}

static void change_stack(struct writer *writer, const struct row *row,
                         const struct pv_timeline_row *sample)
{
    size_t kept = 0;
    pv_captions_trace(&writer->captions, sample->thread, sample->stack, &writer->after);
    if (row->last) {
        pv_captions_trace(&writer->captions, row->last->thread, row->last->stack, &writer->before);
        kept = common_depth(&writer->before, &writer->after);
        end_slices(writer, row, kept, sample->time);
    }
    for (size_t i = kept; i < writer->after.captions.count; i++)
        put_edge(writer, "B", row, writer->after.captions.items[i], sample->time);
}

/* Lane 0 is the thread's own. The row is valid until the next call. */
static struct row *row_of(struct writer *writer, pv_thread_id id, int64_t lane)
{
    const struct pv_profile_thread *thread = &writer->profile->threads.items[id];
    const int64_t key[] = {pid_of(writer->profile, thread), thread->tid + lane * LANE_SPACING};
    uint32_t index = pv_intern_add(&writer->row_ids, key, sizeof(key));
    if (index == writer->rows.count) {
        PV_PUSH(&writer->rows, (struct row){.pid = (int32_t)key[0], .tid = key[1]});
        put_name(writer, "thread_name", (int32_t)key[0], key[1], lane ? "suspended tasks" : "");
    }
    return &writer->rows.items[index];
}

static struct row *row_for(struct writer *writer, const struct pv_timeline_row *sample)
{
    struct row *own = row_of(writer, sample->thread, 0);
    if (!(sample->state & PV_SAMPLE_SUSPENDED))
        return own;
    own->task_count = own->task_time == sample->time ? own->task_count + 1 : 1;
    own->task_time = sample->time;
    return row_of(writer, sample->thread, own->task_count);
}

static void put_sample(struct writer *writer, const struct pv_timeline_row *sample)
{
    uint32_t weight = pv_timeline_get(&writer->profile->timeline, sample).weight;
    if (weight == 0)
        return;
    struct row *row = row_for(writer, sample);
    /* Jitter stretches one step by up to half a period. A longer gap is a tick without it. */
    if (row->last && sample->time - row->last_tick > writer->period + writer->period / 2)
        end_row(writer, row, writer->period);
    if (!row->last || row->last->stack != sample->stack || row->last->thread != sample->thread)
        change_stack(writer, row, sample);
    row->last = sample;
    row->last_tick = sample->time + (weight - 1) * pv_run_period(&writer->profile->run);
}

static int by_thread_and_stack(const void *left, const void *right)
{
    const struct pv_total *a = left, *b = right;
    return PV_COMPARE(a->thread, b->thread) ?: PV_COMPARE(a->stack, b->stack);
}

/* In nanoseconds. An amount of what is no time is the format's own unit. */
static double width_of_one(const struct pv_profile *profile)
{
    uint64_t width =
        profile->shown_value == PV_VALUE_SAMPLES
            ? (uint64_t)pv_run_period(&profile->run)
            : pv_values_nanoseconds_in(pv_values_type(profile, profile->shown_value).unit);
    double most =
        (double)(INT64_MAX / 2) / (double)PV_MAX(pv_values_sum(profile, profile->shown_value), 1);
    return PV_MIN((double)(width ?: PV_MICROSECOND), most);
}

/* For samples without times, and for stored values: each row's stacks lie side by side, as wide as
 * their amounts. */
static void put_totals(struct writer *writer)
{
    const struct pv_profile *profile = writer->profile;
    PV_AUTO_ARRAY PV_ARRAY(struct pv_total) totals = {0};
    PV_EACH (total, &profile->totals)
        if (pv_values_shown(profile, total))
            PV_PUSH(&totals, (struct pv_total){total->thread, total->stack,
                                               .count = pv_values_shown(profile, total)});
    double width = width_of_one(profile);
    PV_SORT(&totals, by_thread_and_stack);
    PV_AUTO_FREE struct pv_timeline_row *starts = pv_alloc(totals.count, sizeof(*starts));
    for (size_t i = 0; i < totals.count; i++) {
        const struct pv_total *total = &totals.items[i];
        struct row *row = row_of(writer, total->thread, 0);
        starts[i] = (struct pv_timeline_row){row->last_tick, total->thread, .stack = total->stack};
        change_stack(writer, row, &starts[i]);
        row->last_tick += (int64_t)((double)total->count * width);
        row->last = &starts[i];
    }
    PV_EACH (row, &writer->rows)
        end_row(writer, row, 0);
}

static void put_timeline(struct writer *writer)
{
    PV_EACH (sample, &writer->profile->timeline)
        put_sample(writer, sample);
    PV_EACH (row, &writer->rows)
        end_row(writer, row, writer->period);
}

/* At a rate that was not kept, the period asked for would make every step look like a sleep. */
static int64_t period_of(const struct pv_run *run)
{
    double rate = pv_run_kept_rate(run) ? run->rate : pv_run_achieved_rate(run);
    return rate > 0 ? (int64_t)(PV_SECOND / rate) : 0;
}

void pv_chrometrace_write(FILE *out, const struct pv_profile *profile, const struct pv_view *view)
{
    PV_AUTO(writer) writer = {.json = {.out = out, .wrap_depth = 1},
                              .profile = profile,
                              .period = period_of(&profile->run)};
    struct pv_view with_full_names = *view;
    with_full_names.full_filenames = true;
    pv_captions_init(&writer.captions, profile, &with_full_names, PV_ESCAPE_NOTHING);

    pv_json_begin_array(&writer.json, NULL);
    if (!view->is_strict)
        put_names(&writer);
    if (pv_profile_is_timed(profile) && profile->shown_value < PV_FIRST_STORED_VALUE)
        put_timeline(&writer);
    else
        put_totals(&writer);
    pv_json_end_array(&writer.json);
}
