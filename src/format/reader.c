#include "format/reader.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/json_lookup.h"
#include "profile/model/labels.h"
#include "profile/model/values.h"

/* Each table at its limit takes one to three gigabytes. */
enum {
    MOST_NAMES = 10000000, /* strings, frames, processes or threads */
    MOST_STACKS = 30000000,
    MOST_TIMES = 100000000,
    MOST_SUMMARIES = 5000000,
    MOST_NAME_BYTES = 1 << 30,
};

/* The last whole number that JSON's readers keep exactly. */
#define MOST_SAMPLES (UINT64_C(1) << 53)

struct pv_error *pv_reader_check_limits(const struct pv_profile *profile)
{
    uint64_t amounts = 0;
    PV_EACH (column, &profile->values)
        amounts += column->by_total.count;
    const struct {
        uint64_t count, limit;
        const char *what;
    } sizes[] = {
        {profile->run.samples, MOST_SAMPLES, "samples"},
        {pv_intern_count(&profile->strings), MOST_NAMES, "different names"},
        {profile->strings.size, MOST_NAME_BYTES, "bytes of names"},
        {pv_intern_count(&profile->frames), MOST_NAMES, "different frames"},
        {pv_intern_count(&profile->label_sets), MOST_NAMES, "different sets of labels"},
        {profile->label_sets.size, MOST_NAME_BYTES, "bytes of sets of labels"},
        {pv_intern_count(&profile->links), MOST_NAMES, "different linked stacks"},
        {profile->processes.count, MOST_NAMES, "processes"},
        {profile->threads.count, MOST_NAMES, "threads"},
        {profile->stacks.count, MOST_STACKS, "different call paths"},
        {profile->totals.count, MOST_STACKS, "different stacks, counted for each thread"},
        {profile->timeline.count, MOST_TIMES, "samples whose times are needed"},
        {profile->timeline.extras.count, MOST_STACKS,
         "samples with a weight, values, labels or a link whose times are needed"},
        {amounts, MOST_TIMES, "values, counted for each stack"},
        {profile->bins.latest_values.count, MOST_STACKS,
         "values on a timeline, counted for each stack"},
        {profile->resident.count, MOST_TIMES, "readings of memory"},
        {profile->memory.count, MOST_SUMMARIES, "summaries of memory"},
        {profile->episodes.list.count, MOST_SUMMARIES, "single requests, slow calls and stalls"},
    };
    for (size_t i = 0; i < PV_COUNT(sizes); i++)
        if (sizes[i].count > sizes[i].limit)
            return pv_error_new(PV_MALFORMED, "it is past the limit of %" PRIu64 " %s",
                                sizes[i].limit, sizes[i].what);
    return NULL;
}

static uint64_t size_of(const struct pv_profile *profile, pv_string_id id)
{
    return profile->strings.entries.items[id].size;
}

static uint64_t size_of_process(const struct pv_profile *profile, pv_process_id id)
{
    const struct pv_profile_process *process = &profile->processes.items[id];
    uint64_t size = size_of(profile, process->command);
    for (int tag = 0; tag < PV_TAG_COUNT; tag++)
        size += size_of(profile, process->tags[tag]);
    return size;
}

static uint64_t size_spelled_out(const struct pv_profile *profile)
{
    uint64_t size = 0;
    for (pv_frame_id id = 0; id < pv_intern_count(&profile->frames); id++) {
        const struct pv_frame *frame = pv_profile_frame(profile, id);
        size += size_of(profile, frame->name) + size_of(profile, frame->module) +
                size_of(profile, frame->build_id) +
                PV_MAX(size_of(profile, frame->file), size_of(profile, frame->short_file));
    }
    for (pv_label_set_id id = 1; id < pv_intern_count(&profile->label_sets); id++) {
        struct pv_labels labels = pv_labels_get(profile, id);
        for (size_t i = 0; i < labels.count; i++)
            size += size_of(profile, labels.items[i].key) + size_of(profile, labels.items[i].text) +
                    size_of(profile, labels.items[i].unit);
    }
    for (pv_process_id id = 0; id < profile->processes.count; id++)
        size += size_of_process(profile, id);
    PV_EACH (thread, &profile->threads)
        size += size_of(profile, thread->name) + size_of_process(profile, thread->process) +
                size_of(profile, profile->run.host) + size_of(profile, profile->run.service);
    return size;
}

/* A process's ancestors can be shown as frames too. */
static struct pv_error *check_depths(const struct pv_profile *profile)
{
    PV_AUTO_FREE uint32_t *depths =
        pv_alloc(PV_MAX(profile->stacks.count, profile->processes.count), sizeof(*depths));
    uint32_t deepest = 0;
    for (pv_stack_id id = 1; id < profile->stacks.count; id++) {
        depths[id] = depths[profile->stacks.items[id].caller] + 1;
        deepest = PV_MAX(deepest, depths[id]);
    }
    for (pv_process_id id = 0; id < profile->processes.count; id++) {
        pv_process_id parent = profile->processes.items[id].parent;
        depths[id] = parent == PV_NO_PROCESS ? 1 : depths[parent] + 1;
        deepest = PV_MAX(deepest, depths[id]);
    }
    return pv_reader_check_depth(deepest);
}

struct pv_error *pv_reader_check_whole(const struct pv_profile *profile)
{
    PV_TRY(pv_reader_check_limits(profile));
    if (size_spelled_out(profile) > MOST_NAME_BYTES)
        return pv_error_new(PV_MALFORMED,
                            "it is past the limit of %d bytes of names, counted for each frame, "
                            "thread, process and set of labels",
                            MOST_NAME_BYTES);
    return check_depths(profile);
}

struct pv_error *pv_reader_check_depth(size_t frames)
{
    if (frames > PV_READER_MOST_DEPTH)
        return pv_error_new(PV_MALFORMED, "a stack is past the limit of %d frames",
                            PV_READER_MOST_DEPTH);
    return NULL;
}

pv_string_id pv_reader_string(struct pv_profile *profile, struct pv_cursor bytes)
{
    struct pv_cursor text;
    if (!pv_cursor_until(&bytes, '\0', &text))
        return 0;
    return pv_intern_add(&profile->strings, text.next, text.left);
}

pv_string_id pv_reader_json_string(struct pv_profile *profile, struct pv_cursor value)
{
    PV_AUTO(pv_text) text = {0};
    pv_json_lookup_text(value, &text);
    return pv_profile_add_string(profile, pv_text_string(&text));
}

struct pv_error *pv_reader_each_line(struct pv_input *input,
                                     struct pv_error *(*read)(void *context, struct pv_cursor line),
                                     void *context)
{
    for (struct pv_cursor text, line; pv_input_read_line(input, &text);) {
        for (uint64_t number = pv_input_line_number(input); pv_cursor_until(&text, '\r', &line);
             number++) {
            struct pv_error *error = read(context, line);
            if (error)
                return pv_error_context(error, "line %" PRIu64, number);
        }
    }
    return NULL;
}

void pv_reader_skip_space(struct pv_cursor *text)
{
    pv_cursor_literal(text, "\xef\xbb\xbf");
    do
        pv_cursor_skip_blanks(text);
    while (pv_cursor_literal(text, "\n") || pv_cursor_literal(text, "\r"));
}

uint64_t pv_reader_samples_in(uint64_t time, uint64_t period)
{
    uint64_t nearest = time / period + (time % period >= period - period / 2);
    return nearest ?: time > 0;
}

void pv_reader_set_thread_id(struct pv_profile_thread *thread, uint64_t id)
{
    if (id <= INT32_MAX)
        thread->tid = (int32_t)id;
    else
        thread->runtime_id = id;
}

void pv_reader_add_growth(struct pv_profile *profile, uint32_t total, uint64_t bytes)
{
    if (bytes)
        pv_values_add(
            profile, total,
            (struct pv_value){pv_values_define(profile, PV_MEMORY_GROWTH, "bytes"), bytes});
}
