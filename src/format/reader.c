#include "format/reader.h"

#include <inttypes.h>

/* Each table at its limit takes one to three gigabytes. */
enum {
    MOST_NAMES = 10000000, /* strings, frames, processes or threads */
    MOST_STACKS = 30000000,
    MOST_TIMES = 100000000,
};

/* The last whole number that JSON's readers keep exactly. */
#define MOST_SAMPLES (UINT64_C(1) << 53)

struct pv_error *pv_reader_check_limits(const struct pv_profile *profile)
{
    const struct {
        uint64_t count, limit;
        const char *what;
    } sizes[] = {
        {profile->run.samples, MOST_SAMPLES, "samples"},
        {pv_intern_count(&profile->strings), MOST_NAMES, "different names"},
        {pv_intern_count(&profile->frames), MOST_NAMES, "different frames"},
        {profile->processes.count, MOST_NAMES, "processes"},
        {profile->threads.count, MOST_NAMES, "threads"},
        {profile->stacks.count, MOST_STACKS, "different call paths"},
        {profile->totals.count, MOST_STACKS, "different stacks, counted for each thread"},
        {profile->timeline.count, MOST_TIMES, "samples whose times are needed"},
        {profile->resident.count, MOST_TIMES, "readings of memory"},
    };
    for (size_t i = 0; i < PV_COUNT(sizes); i++)
        if (sizes[i].count > sizes[i].limit)
            return pv_error_new(PV_MALFORMED, "it is past the limit of %" PRIu64 " %s",
                                sizes[i].limit, sizes[i].what);
    return NULL;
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
