#include "format/collapsed/metadata.h"

#include <jansson.h>
#include <math.h>

#include "base/clock.h"
#include "base/json_lookup.h"
#include "format/reader.h"

enum {
    MICROSECONDS = PV_SECOND / PV_MICROSECOND
};

static bool is_text(const json_t *value, const char *text)
{
    return json_is_string(value) && strcmp(json_string_value(value), text) == 0;
}

void pv_collapsed_metadata_release(struct pv_collapsed_metadata *metadata)
{
    pv_dedup_release(&metadata->dedup);
    PV_ARRAY_RELEASE(&metadata->applications);
}

/* 0 for what is missing or past the limit. */
static uint64_t number_at(struct pv_cursor object, const char *key, uint64_t most)
{
    uint64_t number = 0;
    pv_json_lookup_uint(pv_json_lookup_member(object, key), &number);
    return number <= most ? number : 0;
}

static pv_string_id text_at(struct pv_profile *profile, const json_t *object, const char *key)
{
    return pv_profile_add_string(profile, json_string_value(json_object_get(object, key)) ?: "");
}

/* What only pitviper's agent writes. Its times have more digits than a real number keeps. */
static void read_counters(struct pv_collapsed_metadata *metadata, struct pv_cursor counters)
{
    struct pv_profile *profile = metadata->dedup.profile;
    struct pv_run *run = &profile->run;
    run->engine = pv_reader_json_string(profile, pv_json_lookup_member(counters, "engine"));
    run->started =
        run->started ?: (int64_t)number_at(counters, "start_ns", INT64_MAX - PV_LONGEST_RUN);
    /* Files that were joined have a header each. */
    run->duration = PV_MIN(run->duration, PV_LONGEST_RUN);
    run->duration +=
        (int64_t)number_at(counters, "duration_ns", (uint64_t)(PV_LONGEST_RUN - run->duration));
    metadata->samples = number_at(counters, "samples", UINT64_MAX);
    struct pv_cursor losses = pv_json_lookup_member(counters, "losses");
    for (int loss = 0; loss < PV_LOSS_COUNT; loss++)
        run->losses[loss] +=
            number_at(losses, pv_loss_causes[loss].key, INT64_MAX - run->losses[loss]);
    uint64_t due = (uint64_t)ceil((double)run->duration / PV_SECOND * run->rate);
    run->ticks = due - PV_MIN(run->losses[PV_LOSS_MISSED_TICK], due);
}

static void read_applications(struct pv_collapsed_metadata *metadata, const json_t *list)
{
    struct pv_profile *profile = metadata->dedup.profile;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *object = json_array_get(list, i);
        struct pv_profile_process process = {.executable = text_at(profile, object, "exe")};
        for (int tag = 0; tag < PV_TAG_COUNT; tag++)
            process.tags[tag] = text_at(profile, object, pv_tag_names[tag]);
        PV_PUSH(&metadata->applications, process);
    }
}

static struct pv_error *read_gprofiler_header(struct pv_collapsed_metadata *metadata,
                                              struct pv_cursor text)
{
    json_auto_t *header =
        json_loadb((const char *)text.next, text.left, JSON_DECODE_INT_AS_REAL, NULL);
    /* Python writes NaN, which is not JSON. The columns are then the usual ones. */
    if (!memmem(text.next, text.left, "\"containers\"", strlen("\"containers\"")) &&
        !json_object_get(header, "application_metadata"))
        return NULL;
    const json_t *mode = json_object_get(header, "profiling_mode");
    if (is_text(mode, "allocation"))
        return pv_error_new(PV_UNSUPPORTED, "gProfiler measured allocations here, not time");
    const json_t *facts = json_object_get(header, "metadata");
    const json_t *arguments = json_object_get(facts, "run_arguments");
    metadata->dialect = PV_DIALECT_GPROFILER;
    metadata->has_container = !is_text(json_object_get(arguments, "profile_api_version"), "v1");
    metadata->has_index = metadata->has_container &&
                          !json_is_false(json_object_get(header, "application_metadata_enabled"));

    struct pv_profile *profile = metadata->dedup.profile;
    const char *host = json_string_value(json_object_get(facts, "hostname"));
    double rate = json_number_value(json_object_get(arguments, "frequency"));
    profile->run.host = pv_profile_add_string(profile, host ?: "");
    profile->run.rate = rate >= 1 && rate <= MICROSECONDS ? (uint32_t)rate : 0;
    profile->run.mode = is_text(mode, "wall")  ? PV_MODE_WALL
                        : is_text(mode, "gil") ? PV_MODE_GIL
                                               : PV_MODE_CPU;
    metadata->applications.count = 0;
    if (!json_object_get(header, "pitviper"))
        return NULL;
    profile->run.service = text_at(profile, arguments, "service_name");
    read_counters(metadata, pv_json_lookup_member(text, "pitviper"));
    read_applications(metadata, json_object_get(header, "application_metadata"));
    return NULL;
}

static struct pv_error *read_austin_fact(struct pv_collapsed_metadata *metadata,
                                         struct pv_cursor text)
{
    struct pv_run *run = &metadata->dedup.profile->run;
    uint64_t number;
    if (pv_cursor_literal(&text, "mode: memory"))
        return pv_error_remedy(
            pv_error_new(PV_UNSUPPORTED, "Austin measured memory here, not time"),
            "run Austin with --full, or without --memory");
    if (pv_cursor_literal(&text, "mode: "))
        run->mode = pv_cursor_literal(&text, "cpu") ? PV_MODE_CPU : PV_MODE_WALL;
    else if (pv_cursor_literal(&text, "interval:") && pv_cursor_number(&text, 10, &number) &&
             number)
        run->rate = (uint32_t)pv_reader_samples_in(MICROSECONDS, number);
    else if (pv_cursor_literal(&text, "duration:") && pv_cursor_number(&text, 10, &number) &&
             number < INT64_MAX / PV_MICROSECOND)
        run->duration = (int64_t)number * PV_MICROSECOND;
    metadata->interval = run->rate ? MICROSECONDS / run->rate : 0;
    return NULL;
}

struct pv_error *pv_collapsed_metadata_comment(struct pv_collapsed_metadata *metadata,
                                               struct pv_cursor text)
{
    pv_cursor_skip_blanks(&text);
    if (text.left && *text.next == '{')
        return read_gprofiler_header(metadata, text);
    if (pv_cursor_literal(&text, "austin: "))
        metadata->dialect = PV_DIALECT_AUSTIN;
    return metadata->dialect == PV_DIALECT_AUSTIN ? read_austin_fact(metadata, text) : NULL;
}

static bool take_pid(struct pv_cursor *text, struct pv_profile_process *process)
{
    uint64_t pid;
    if (!pv_cursor_number(text, 10, &pid) || pid > INT32_MAX)
        return false;
    process->pid = (int32_t)pid;
    return true;
}

/* `process PID:"COMMAND"`. py-spy leaves a `;` in the command as it is. */
static bool take_process(struct pv_dedup *dedup, struct pv_cursor *stack, pv_process_id *id)
{
    struct pv_profile_process process = {.parent = *id};
    struct pv_cursor rest = *stack, piece;
    if (!pv_cursor_literal(&rest, "process ") || !take_pid(&rest, &process) ||
        !pv_cursor_literal(&rest, ":\""))
        return false;
    const uint8_t *start = rest.next;
    do {
        if (!pv_cursor_until(&rest, ';', &piece))
            return false;
    } while (!pv_cursor_literal_at_end(&piece, "\""));
    struct pv_cursor command = pv_cursor_over(start, (size_t)(piece.next - start) + piece.left);
    process.command = pv_frame_text_string(dedup->profile, command);
    *id = pv_dedup_process(dedup, process);
    *stack = rest;
    return true;
}

/* `thread (TID): NAME`. py-spy gives Python's id, in hexadecimal, if it finds no other. */
static bool take_thread(struct pv_profile *profile, struct pv_cursor *stack,
                        struct pv_profile_thread *thread)
{
    struct pv_cursor rest = *stack, text;
    uint64_t id;
    if (!pv_cursor_until(&rest, ';', &text) || !pv_cursor_literal(&text, "thread (") ||
        !pv_cursor_number(&text, pv_cursor_literal(&text, "0x") ? 16 : 10, &id) ||
        !pv_cursor_literal(&text, ")") || (text.left && !pv_cursor_literal(&text, ": ")))
        return false;
    pv_reader_set_thread_id(thread, id);
    thread->name = pv_frame_text_string(profile, text);
    *stack = rest;
    return true;
}

/* `PPID;TINTERPRETER:TID`. Older versions give no interpreter, and an id in hexadecimal. */
static bool take_austin(struct pv_dedup *dedup, struct pv_cursor *stack,
                        struct pv_profile_thread *thread)
{
    struct pv_profile_process process = {.parent = PV_NO_PROCESS};
    struct pv_cursor rest = *stack, text;
    if (!pv_cursor_literal(&rest, "P") || !take_pid(&rest, &process) ||
        !pv_cursor_literal(&rest, ";T") || !pv_cursor_until(&rest, ';', &text))
        return false;
    struct pv_cursor digits = text;
    pv_cursor_after_last(&text, ':', &digits);
    uint64_t id;
    bool is_number = false;
    for (unsigned base = 10; base <= 16 && !is_number; base += 6) {
        struct pv_cursor trial = digits;
        is_number = pv_cursor_number(&trial, base, &id) && !trial.left;
    }
    if (!is_number)
        return false;
    pv_reader_set_thread_id(thread, id);
    thread->process = pv_dedup_process(dedup, process);
    *stack = rest;
    return true;
}

/* `tid:TID`, from Python's profiling.sampling. */
static bool take_tid(struct pv_cursor *stack, struct pv_profile_thread *thread)
{
    struct pv_cursor rest = *stack;
    uint64_t id;
    if (!pv_cursor_literal(&rest, "tid:") || !pv_cursor_number(&rest, 10, &id) ||
        (rest.left && !pv_cursor_literal(&rest, ";")))
        return false;
    pv_reader_set_thread_id(thread, id);
    *stack = rest;
    return true;
}

/* gProfiler gives no pid. Container, name and application are each shown as a process of the one
 * before, which is how its own flame graph has them. */
static void take_column(struct pv_dedup *dedup, struct pv_cursor *stack, enum pv_tag tag,
                        struct pv_profile_process *process)
{
    struct pv_cursor text;
    if (!pv_cursor_until(stack, ';', &text) || !text.left)
        return;
    process->command = pv_frame_text_string(dedup->profile, text);
    pv_cursor_literal(&text, "appid: ");
    process->tags[tag] = process->tags[tag] ?: pv_frame_text_string(dedup->profile, text);
    process->parent = pv_dedup_process(dedup, *process);
}

static pv_process_id take_gprofiler(struct pv_collapsed_metadata *metadata, struct pv_cursor *stack)
{
    struct pv_profile_process process = {.parent = PV_NO_PROCESS};
    struct pv_cursor rest = *stack;
    uint64_t index = UINT64_MAX;
    if (metadata->has_index && pv_cursor_number(&rest, 10, &index) && pv_cursor_literal(&rest, ";"))
        *stack = rest;
    if (index < metadata->applications.count) {
        process = metadata->applications.items[index];
        process.parent = PV_NO_PROCESS;
    }
    if (metadata->has_container)
        take_column(&metadata->dedup, stack, PV_TAG_CONTAINER_NAME, &process);
    take_column(&metadata->dedup, stack, PV_TAG_NAME, &process);
    rest = *stack;
    if (pv_cursor_literal(&rest, "appid: "))
        take_column(&metadata->dedup, stack, PV_TAG_APPLICATION, &process);
    return process.parent;
}

struct pv_collapsed_owner pv_collapsed_metadata_take(struct pv_collapsed_metadata *metadata,
                                                     struct pv_cursor *stack)
{
    struct pv_dedup *dedup = &metadata->dedup;
    struct pv_collapsed_owner owner = {.dialect = metadata->dialect};
    struct pv_profile_thread thread = {.process = PV_NO_PROCESS};
    if (metadata->dialect == PV_DIALECT_GPROFILER) {
        thread.process = take_gprofiler(metadata, stack);
        owner.shows_process = true;
    } else if (take_austin(dedup, stack, &thread)) {
        owner.dialect = PV_DIALECT_AUSTIN;
    } else if (take_tid(stack, &thread)) {
        owner.dialect = PV_DIALECT_CPYTHON;
    } else {
        for (int depth = 0; depth < PV_READER_MOST_DEPTH; depth++)
            if (!take_process(dedup, stack, &thread.process))
                break;
        owner.shows_process = thread.process != PV_NO_PROCESS;
        owner.shows_thread = take_thread(dedup->profile, stack, &thread);
    }
    if (thread.process == PV_NO_PROCESS)
        thread.process =
            pv_dedup_process(dedup, (struct pv_profile_process){.parent = PV_NO_PROCESS});
    owner.thread = pv_dedup_thread(dedup, thread);
    return owner;
}
