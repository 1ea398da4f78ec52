/* Reads the run, the processes and the threads of an HTML report. */
#include <math.h>

#include "base/log.h"
#include "format/html/decoder.h"

#define LATEST_START ((INT64_MAX - PV_LONGEST_RUN) / PV_MILLISECOND)

/* Version 1 names a loss only by its meaning, and had other words for these. */
static const struct {
    const char *ending;
    enum pv_loss loss;
} reworded[] = {
    {"every unpaused read", PV_LOSS_UNSTABLE},
    {" not paused", PV_LOSS_NOT_UNWOUND},
    {" its Python frames", PV_LOSS_RUNTIME_UNREAD},
    {" their Python frames", PV_LOSS_RUNTIME_UNREAD},
};

struct process_row {
    uint64_t id;
    size_t number; /* the ancestors' follow the processes' */
    struct pv_cursor object;
};

struct process_rows {
    PV_ARRAY(struct process_row) all;
};

static void process_rows_release(struct process_rows *rows)
{
    PV_ARRAY_RELEASE(&rows->all);
}

static pv_string_id string_at(struct pv_html_decoder *decoder, struct pv_cursor object,
                              const char *key)
{
    return pv_reader_json_string(decoder->profile, pv_json_lookup_member(object, key));
}

/* From -1 - `most` to `most`. */
static int64_t signed_at(struct pv_html_decoder *decoder, struct pv_cursor object, const char *key,
                         int64_t most)
{
    struct pv_cursor value = pv_json_lookup_member(object, key);
    if (!pv_cursor_literal(&value, "-"))
        return (int64_t)pv_html_number(decoder, value, (uint64_t)most);
    return -(int64_t)pv_html_number(decoder, value, (uint64_t)most + 1);
}

static double real_at(struct pv_html_decoder *decoder, struct pv_cursor object, const char *key,
                      double most)
{
    double number = -1;
    pv_json_lookup_real(pv_json_lookup_member(object, key), &number);
    decoder->is_bad |= number < 0 || number > most;
    return decoder->is_bad ? 0 : number;
}

static enum pv_loss loss_of(struct pv_cursor object, uint64_t count)
{
    struct pv_cursor cause = pv_json_lookup_member(object, "cause");
    PV_AUTO(pv_text) meaning = {0};
    pv_json_lookup_text(pv_json_lookup_member(object, "meaning"), &meaning);
    for (int loss = 0; loss < PV_LOSS_COUNT; loss++) {
        PV_AUTO(pv_text) known = {0};
        pv_loss_explain(loss, count, &known);
        if (pv_json_lookup_equals(cause, pv_loss_causes[loss].key) ||
            strcmp(pv_text_string(&known), pv_text_string(&meaning)) == 0)
            return loss;
    }
    struct pv_cursor words = pv_cursor_over(pv_text_string(&meaning), pv_text_length(&meaning));
    for (size_t i = 0; i < PV_COUNT(reworded) && !cause.left; i++)
        if (pv_cursor_literal_at_end(&words, reworded[i].ending))
            return reworded[i].loss;
    return PV_LOSS_NONE;
}

static void read_quota(struct pv_html_decoder *decoder)
{
    struct pv_cursor object = pv_json_lookup_member(decoder->members[PV_HTML_RUN], "quota");
    struct pv_quota_use *quota = &decoder->profile->run.quota;
    if (!object.left)
        return;
    quota->millicpus =
        pv_html_number(decoder, pv_json_lookup_member(object, "millicpus"), INT64_MAX);
    quota->periods = pv_html_number(decoder, pv_json_lookup_member(object, "periods"), INT64_MAX);
    quota->throttled_periods =
        pv_html_number(decoder, pv_json_lookup_member(object, "throttled_periods"), INT64_MAX);
}

static void read_losses(struct pv_html_decoder *decoder)
{
    bool has_unknown = false;
    struct pv_cursor items = pv_html_column(decoder->members[PV_HTML_RUN], "losses");
    for (struct pv_cursor item; !decoder->is_bad && (item = pv_json_lookup_next(&items)).left;) {
        uint64_t count = pv_html_number(decoder, pv_json_lookup_member(item, "count"), UINT64_MAX);
        enum pv_loss loss = loss_of(item, count);
        if (loss == PV_LOSS_NONE)
            has_unknown = true;
        else
            decoder->profile->run.losses[loss] = PV_MIN(count, INT64_MAX);
    }
    if (has_unknown && !decoder->is_bad)
        pv_log_note("%s counts losses of a kind that only a newer pitviper can show",
                    pv_input_name(decoder->reading->input));
}

/* Version 1 has only the rate at which they took place, and no ticks if another tool sampled. */
static uint64_t ticks_of(struct pv_html_decoder *decoder, double seconds)
{
    struct pv_cursor object = decoder->members[PV_HTML_RUN];
    if (decoder->version > 1)
        return pv_html_number(decoder, pv_json_lookup_member(object, "ticks"), UINT64_MAX);
    double rate = real_at(decoder, object, "achievedRate", PV_SECOND);
    return decoder->profile->run.engine ? (uint64_t)ceil(rate * seconds) : 0;
}

static void read_run(struct pv_html_decoder *decoder)
{
    struct pv_cursor object = decoder->members[PV_HTML_RUN];
    struct pv_profile *profile = decoder->profile;
    struct pv_run *run = &profile->run;
    run->command = string_at(decoder, object, "command");
    run->engine = string_at(decoder, object, "engine");
    run->my_code = string_at(decoder, object, "myCode");
    struct pv_cursor joined = pv_json_lookup_member(object, "joinedSamples");
    profile->joined_samples = joined.left ? pv_html_number(decoder, joined, INT64_MAX) : 0;
    run->host = string_at(decoder, object, "host");
    run->service = string_at(decoder, object, "service");
    for (int mode = 0; mode < PV_MODE_COUNT; mode++)
        if (pv_json_lookup_equals(pv_json_lookup_member(object, "mode"), pv_mode_names[mode]))
            run->mode = (enum pv_mode)mode;
    run->rate =
        (uint32_t)pv_html_number(decoder, pv_json_lookup_member(object, "rate"), UINT32_MAX);
    int64_t started = signed_at(decoder, object, "started", INT64_MAX / PV_MILLISECOND);
    run->started = llabs(started) <= LATEST_START ? started * PV_MILLISECOND : 0;
    double seconds = real_at(decoder, object, "seconds", (double)PV_LONGEST_RUN / PV_SECOND);
    run->duration = llround(seconds * PV_SECOND);
    run->ticks = ticks_of(decoder, seconds);
    run->is_complete = pv_json_lookup_is_true(pv_json_lookup_member(object, "isComplete"));
    profile->shows_threads = pv_json_lookup_is_true(pv_json_lookup_member(object, "showsThreads"));
    profile->shows_processes =
        pv_json_lookup_is_true(pv_json_lookup_member(object, "showsProcesses"));
    read_quota(decoder);
    read_losses(decoder);
}

static struct pv_error *list_processes(struct pv_cursor array, struct process_rows *rows)
{
    struct pv_cursor items = pv_json_lookup_items(array);
    for (struct pv_cursor item; (item = pv_json_lookup_next(&items)).left;) {
        struct process_row row = {rows->all.count, rows->all.count, item};
        pv_json_lookup_uint(pv_json_lookup_member(item, "id"), &row.id);
        PV_PUSH(&rows->all, row);
        PV_TRY(pv_html_check_rows(rows->all.count));
    }
    return NULL;
}

static int by_id(const void *left, const void *right)
{
    const struct process_row *a = left, *b = right;
    return PV_COMPARE(a->id, b->id) ?: PV_COMPARE(a->number, b->number);
}

/* `known` has the profile's ids by the page's. */
static pv_process_id read_process(struct pv_html_decoder *decoder, struct pv_cursor object,
                                  const struct pv_map *known)
{
    struct pv_profile_process process = {.parent = PV_NO_PROCESS};
    process.pid = (int32_t)signed_at(decoder, object, "pid", INT32_MAX);
    process.command = string_at(decoder, object, "command");
    process.executable = string_at(decoder, object, "executable");
    process.runtime = string_at(decoder, object, "runtime");
    for (int tag = 0; tag < PV_TAG_COUNT; tag++)
        process.tags[tag] = string_at(decoder, object, pv_tag_names[tag]);
    uint64_t id;
    if (pv_json_lookup_uint(pv_json_lookup_member(object, "parent"), &id)) {
        const uint64_t *parent = pv_map_find(known, id);
        decoder->is_bad |= !parent;
        process.parent = parent ? (pv_process_id)*parent : PV_NO_PROCESS;
    }
    return pv_profile_add_process(decoder->profile, process);
}

/* In order of id, which puts parents first. */
static struct pv_error *read_processes(struct pv_html_decoder *decoder)
{
    PV_AUTO(process_rows) rows = {0};
    PV_TRY(list_processes(decoder->members[PV_HTML_PROCESSES], &rows));
    PV_TRY(list_processes(decoder->members[PV_HTML_ANCESTORS], &rows));
    PV_SORT(&rows.all, by_id);
    uint32_t *ids = PV_RESERVE(&decoder->processes.ids, rows.all.count);
    decoder->processes.ids.count = rows.all.count;
    PV_AUTO(pv_map) known = {0};
    for (size_t i = 0; i < rows.all.count && !decoder->is_bad; i++) {
        const struct process_row *row = &rows.all.items[i];
        ids[row->number] = read_process(decoder, row->object, &known);
        *pv_map_slot(&known, row->id) = ids[row->number];
    }
    return NULL;
}

static struct pv_error *read_threads(struct pv_html_decoder *decoder)
{
    struct pv_cursor items = pv_json_lookup_items(decoder->members[PV_HTML_THREADS]);
    for (struct pv_cursor item; !decoder->is_bad && (item = pv_json_lookup_next(&items)).left;) {
        struct pv_profile_thread thread = {0};
        thread.process =
            pv_html_id(decoder, pv_json_lookup_member(item, "process"), &decoder->processes);
        thread.tid = (int32_t)signed_at(decoder, item, "tid", INT32_MAX);
        thread.name = string_at(decoder, item, "name");
        pv_json_lookup_uint(pv_json_lookup_member(item, "ident"), &thread.runtime_id);
        PV_PUSH(&decoder->threads.ids, pv_profile_add_thread(decoder->profile, thread));
        PV_TRY(pv_html_check_rows(decoder->threads.ids.count));
    }
    return NULL;
}

struct pv_error *pv_html_decode_run(struct pv_html_decoder *decoder)
{
    read_run(decoder);
    PV_TRY(read_processes(decoder));
    return read_threads(decoder);
}
