#include "resolve/growth.h"

#include <math.h>

#include "base/alloc.h"
#include "profile/model/values.h"

enum {
    KIB = 1024,
    /* The profile gets a reading after this part of the process's time so far, or when its peak has
     * risen by this part. That makes some ten thousand in a day. */
    TIME_PARTS = 1000,
    PEAK_PARTS = 200,
};

static const char *const markers[] = {
    [PV_SHARE_TAKEN] = "[unplaced]",
    [PV_SHARE_FILES] = "[mapped files]",
    [PV_SHARE_IN_USE] = "[scratch in use]",
};

static const enum pv_oom_kill kills[] = {
    [PV_OOM_NOT_KILLED] = PV_OOM_KILL_NONE,
    [PV_OOM_LIKELY_KILLED] = PV_OOM_KILL_LIKELY,
    [PV_OOM_KILLED] = PV_OOM_KILL_CERTAIN,
};

static void keep_latest(struct pv_process_growth *growth, struct pv_profile *profile)
{
    if (growth->latest.bytes == growth->last_kept.bytes)
        return;
    growth->last_kept = growth->latest;
    growth->peak = PV_MAX(growth->peak, growth->latest.bytes);
    PV_PUSH(&profile->resident, growth->latest);
}

void pv_growth_take(struct pv_process_growth *growth, struct pv_profile *profile,
                    struct pv_resident reading)
{
    if (!growth->has_reading || reading.process != growth->latest.process)
        *growth = (struct pv_process_growth){true, .first_time = reading.time};
    reading.time = PV_MAX(reading.time, growth->latest.time + (growth->latest.bytes != 0));
    growth->latest = reading;
    if (reading.time - growth->last_kept.time >= (reading.time - growth->first_time) / TIME_PARTS ||
        reading.bytes > growth->peak + growth->peak / PEAK_PARTS)
        keep_latest(growth, profile);
}

/* What no thread is known to have taken goes to the first. */
static pv_thread_id first_thread(struct pv_profile *profile, pv_process_id process)
{
    int32_t tid = profile->detail == PV_DETAIL_STACKS ? 0 : profile->processes.items[process].pid;
    for (size_t i = profile->threads.count; i-- > 0;)
        if (profile->threads.items[i].process == process && profile->threads.items[i].tid == tid)
            return (pv_thread_id)i;
    return pv_profile_add_thread(profile, (struct pv_profile_thread){process, .tid = tid});
}

static void add_value(struct pv_sample *sample, struct pv_profile *profile, const char *name,
                      const char *unit, double amount)
{
    if (amount >= 1)
        pv_sample_add_value(sample, pv_values_define(profile, name, unit),
                            (uint64_t)llround(PV_MIN(amount, (double)(INT64_MAX / 2))));
}

/* What the samples of one report have in common. */
struct placing {
    const struct pv_process_growth *growth;
    struct pv_profile *profile;
    int64_t first_tick;
    pv_thread_id first; /* once it is needed */
};

/* False if it comes to nothing. */
static bool make_sample(struct placing *placing, const struct pv_memory_share *share,
                        struct pv_sample *sample)
{
    struct pv_profile *profile = placing->profile;
    const struct pv_resident *latest = &placing->growth->latest;
    *sample = (struct pv_sample){
        .time = PV_MIN(PV_MAX(share->time - placing->first_tick, 0), PV_MAX(latest->time - 1, 0)),
        .thread = (pv_thread_id)(share->taker >> 32),
        .stack = (pv_stack_id)share->taker,
        .state = PV_SAMPLE_ACTIVE | PV_SAMPLE_HOLDS_GIL, /* so that every mode has it */
    };
    add_value(sample, profile, PV_MEMORY_GROWTH, "bytes", share->growth);
    add_value(sample, profile, PV_MEMORY_SCRATCH, "bytes", share->scratch);
    add_value(sample, profile, PV_MEMORY_VARIANCE, PV_MEMORY_VARIANCE_UNIT,
              share->variance / KIB / KIB);
    if (sample->value_count && (!share->taker || share->kind != PV_SHARE_TAKEN)) {
        if (placing->first == PV_NO_THREAD)
            placing->first = first_thread(profile, latest->process);
        sample->thread = placing->first;
        sample->stack =
            pv_profile_add_stack(profile, 0, pv_profile_add_marker(profile, markers[share->kind]));
    }
    return sample->value_count != 0;
}

static void add_shares(struct placing *placing, const struct pv_memory_shares *shares)
{
    struct pv_sample sample;
    PV_EACH (share, &shares->list) {
        if (!make_sample(placing, share, &sample))
            continue;
        if (!share->taker && share->kind == PV_SHARE_TAKEN)
            placing->profile->run.losses[PV_LOSS_GROWTH] += (uint64_t)share->growth / KIB;
        pv_profile_add_sample(placing->profile, &sample);
    }
}

/* They are written again and again, so each taker gets one sample, and scratch is left out. */
static void add_interim(struct placing *placing, const struct pv_memory_shares *shares)
{
    PV_AUTO_FREE struct pv_memory_share *sums = pv_alloc(shares->list.count, sizeof(*sums));
    PV_AUTO(pv_map) indexes = {0};
    PV_EACH (share, &shares->list) {
        if (share->growth <= 0)
            continue;
        uint64_t *index = pv_map_slot(&indexes, pv_hash_pair(share->taker, share->kind));
        *index = *index ?: indexes.count;
        struct pv_memory_share *sum = &sums[*index - 1];
        sum->kind = share->kind;
        sum->taker = share->taker;
        sum->time = PV_MAX(sum->time, share->time);
        sum->growth += share->growth;
        sum->variance += share->variance;
    }
    struct pv_sample sample;
    for (size_t i = 0; i < indexes.count; i++)
        if (make_sample(placing, &sums[i], &sample))
            pv_interim_add(&placing->profile->interim, placing->growth->summary - 1, &sample);
}

/* An interim report is read only if no later one has replaced it. */
static pv_string_id add_limitation(struct pv_profile *profile,
                                   const struct pv_memory_report *report)
{
    PV_AUTO(pv_text) text = {0};
    pv_text_add(&text, report->limitation);
    if (!report->is_last)
        pv_text_printf(&text,
                       "%sThe recording lacks its end, so any growth is that up to its peak.",
                       *report->limitation ? " " : "");
    if (!report->is_last && report->limit) {
        pv_text_add(&text, " The limit of the program's cgroup was ");
        pv_values_format("bytes", (double)report->limit, &text);
        pv_text_add(&text, ", and a kill for want of memory can take pitviper too.");
    }
    return pv_profile_add_string(profile, pv_text_string(&text));
}

void pv_growth_take_report(struct pv_process_growth *growth, struct pv_profile *profile,
                           const struct pv_memory_report *report, int64_t first_tick)
{
    struct pv_memory_summary summary = {
        .process = growth->latest.process,
        .limitation = add_limitation(profile, report),
        .is_of_peak = report->is_of_peak,
        .kill = (uint16_t)kills[report->verdict],
        .type_count = (uint32_t)PV_MIN(report->type_count, (size_t)PV_MOST_GROWN_TYPES),
        .limit = report->verdict == PV_OOM_NOT_KILLED ? 0 : report->limit,
        .counted_span = report->counted_span,
    };
    for (size_t i = 0; i < summary.type_count; i++) {
        const struct pv_type_change *type = &report->types[i];
        summary.types[i] = (struct pv_grown_type){
            pv_profile_add_string(profile, type->name),
            PV_MAX(PV_MIN(type->count, PV_LARGEST_TYPE_GROWTH - 1), -PV_LARGEST_TYPE_GROWTH),
            (uint64_t)PV_MIN(type->bytes, PV_LARGEST_TYPE_GROWTH)};
    }
    if (!growth->summary) {
        PV_PUSH(&profile->memory, summary);
        growth->summary = profile->memory.count;
    }
    profile->memory.items[growth->summary - 1] = summary;
    pv_interim_clear(&profile->interim, growth->summary - 1);
    keep_latest(growth, profile);
    struct placing placing = {growth, profile, first_tick, PV_NO_THREAD};
    (report->is_last ? add_shares : add_interim)(&placing, report->shares);
}
