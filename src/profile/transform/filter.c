#include "profile/transform/filter.h"

#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "base/log.h"
#include "profile/transform/restack.h"

enum match {
    MATCH_FOCUS = 1 << 0,
    MATCH_IGNORE = 1 << 1,
};

static const uint16_t state_needed_by_mode[PV_MODE_COUNT] = {
    [PV_MODE_CPU] = PV_SAMPLE_ACTIVE,
    [PV_MODE_GIL] = PV_SAMPLE_HOLDS_GIL,
};

struct sieve {
    const struct pv_filter *filter;
    struct pv_profile *profile;
    struct pv_patterns processes, threads, focus, ignore;
    uint16_t needed_state;
    bool *keeps_process, *keeps_thread;
    PV_ARRAY(uint8_t) frame_matches, stack_matches; /* enum match bits, by id */
    struct pv_restack restack;
};

static void sieve_release(struct sieve *sieve)
{
    pv_patterns_release(&sieve->processes);
    pv_patterns_release(&sieve->threads);
    pv_patterns_release(&sieve->focus);
    pv_patterns_release(&sieve->ignore);
    free(sieve->keeps_process);
    free(sieve->keeps_thread);
    PV_ARRAY_RELEASE(&sieve->frame_matches);
    PV_ARRAY_RELEASE(&sieve->stack_matches);
    pv_restack_release(&sieve->restack);
}

static bool changes_totals(const struct pv_filter *filter)
{
    return filter->processes.count || filter->threads.count || filter->focus.count ||
           filter->ignore.count || filter->has_mode || filter->hides_native ||
           filter->drops_attribution;
}

bool pv_filter_is_set(const struct pv_filter *filter)
{
    return pv_filter_has_span(filter) || changes_totals(filter) || filter->drops_sources;
}

enum pv_detail pv_filter_detail(const struct pv_filter *filter)
{
    return filter->threads.count || filter->drops_attribution ? PV_DETAIL_THREADS
                                                              : PV_DETAIL_STACKS;
}

/* Of the sizes from before the start, each process's last still holds. */
static void clip_resident(struct pv_profile *profile, int64_t start, int64_t end)
{
    PV_AUTO_FREE size_t *last_before = pv_alloc(profile->processes.count, sizeof(size_t));
    struct pv_resident *sizes = profile->resident.items;
    for (size_t i = 0; i < profile->resident.count; i++)
        if (sizes[i].time <= start)
            last_before[sizes[i].process] = i;
    size_t kept = 0;
    for (size_t i = 0; i < profile->resident.count && start < end; i++) {
        struct pv_resident size = sizes[i];
        if (size.time > start ? size.time <= end : last_before[size.process] == i) {
            size.time = PV_MAX(size.time - start, 0);
            sizes[kept++] = size;
        }
    }
    profile->resident.count = kept;
}

void pv_filter_clip(struct pv_profile *profile, struct pv_span span)
{
    struct pv_run *run = &profile->run;
    int64_t start = PV_MAX(span.from, 0);
    int64_t length = PV_MAX(PV_MIN(span.to, run->duration) - start, 0);
    if (length < run->duration)
        run->ticks = (uint64_t)round((double)run->ticks * (double)length / (double)run->duration);
    run->duration = length;
    if (run->started && length)
        run->started += start;
    PV_EACH (sample, &profile->timeline)
        sample->time -= start;
    clip_resident(profile, start, start + length);
}

static struct pv_error *narrow_mode(struct sieve *sieve)
{
    enum pv_mode recorded = sieve->profile->run.mode, wanted = sieve->filter->mode;
    if (!sieve->filter->has_mode || wanted == recorded)
        return NULL;
    if (recorded == PV_MODE_CPU && wanted == PV_MODE_GIL)
        pv_log_note("a recording in cpu mode lacks any thread that slept while it held the GIL");
    else if (recorded != PV_MODE_WALL)
        return pv_error_remedy(
            pv_error_new(PV_UNSUPPORTED, "its mode is %s, so it lacks samples that --mode %s needs",
                         pv_mode_names[recorded], pv_mode_names[wanted]),
            "record with --mode wall, which can be narrowed to the other modes");
    sieve->needed_state = state_needed_by_mode[wanted];
    sieve->profile->run.mode = wanted;
    return NULL;
}

static bool is_process_wanted(const struct sieve *sieve, const struct pv_profile_process *process)
{
    uint64_t pid = (uint64_t)process->pid;
    for (int tag = 0; tag < PV_TAG_COUNT; tag++)
        if (pv_patterns_match_either(&sieve->processes, pid,
                                     pv_profile_string(sieve->profile, process->tags[tag])))
            return true;
    return sieve->processes.count == 0 ||
           pv_patterns_match_either(&sieve->processes, pid,
                                    pv_profile_string(sieve->profile, process->command));
}

static bool is_thread_wanted(const struct sieve *sieve, const struct pv_profile_thread *thread)
{
    const char *name = pv_profile_string(sieve->profile, thread->name);
    return sieve->threads.count == 0 ||
           pv_patterns_match_either(&sieve->threads, (uint64_t)thread->tid, name) ||
           pv_patterns_match_either(&sieve->threads, thread->runtime_id, "");
}

static void choose_threads(struct sieve *sieve)
{
    const struct pv_profile *profile = sieve->profile;
    sieve->keeps_process = pv_alloc(profile->processes.count, sizeof(bool));
    for (size_t i = 0; i < profile->processes.count; i++)
        sieve->keeps_process[i] = is_process_wanted(sieve, &profile->processes.items[i]);
    sieve->keeps_thread = pv_alloc(profile->threads.count, sizeof(bool));
    for (size_t i = 0; i < profile->threads.count; i++) {
        const struct pv_profile_thread *thread = &profile->threads.items[i];
        sieve->keeps_thread[i] =
            sieve->keeps_process[thread->process] && is_thread_wanted(sieve, thread);
    }
}

static uint8_t match_frame(const struct sieve *sieve, const struct pv_frame *frame)
{
    const pv_string_id names[] = {frame->name, frame->file, frame->short_file, frame->module};
    uint8_t matches = 0;
    for (size_t i = 0; i < PV_COUNT(names); i++) {
        const char *name = pv_profile_string(sieve->profile, names[i]);
        matches |= pv_patterns_match(&sieve->focus, name) ? MATCH_FOCUS : 0;
        matches |= pv_patterns_match(&sieve->ignore, name) ? MATCH_IGNORE : 0;
    }
    return matches;
}

/* Catches up with the profile's tables, which grow as stacks are rewritten. */
static uint8_t match_stack(struct sieve *sieve, pv_stack_id stack)
{
    const struct pv_profile *profile = sieve->profile;
    for (size_t id = sieve->frame_matches.count; id < pv_intern_count(&profile->frames); id++)
        PV_PUSH(&sieve->frame_matches, match_frame(sieve, pv_profile_frame(profile, id)));
    for (size_t id = sieve->stack_matches.count; id <= stack; id++) {
        struct pv_stack top = profile->stacks.items[id];
        uint8_t matches =
            id ? sieve->stack_matches.items[top.caller] | sieve->frame_matches.items[top.frame] : 0;
        PV_PUSH(&sieve->stack_matches, matches);
    }
    return sieve->stack_matches.items[stack];
}

/* Whether such a sample is kept; it may get another stack and state. */
static bool passes(struct sieve *sieve, pv_thread_id thread, pv_stack_id *stack, uint16_t *state)
{
    if (!sieve->keeps_thread[thread] || (*state & sieve->needed_state) != sieve->needed_state)
        return false;
    if (sieve->filter->drops_attribution && (*state & PV_SAMPLE_CHARGED)) {
        *stack = pv_restack_without_caller(&sieve->restack, thread, *stack);
        *state &= ~PV_SAMPLE_CHARGED;
    }
    if (match_stack(sieve, *stack) != (sieve->focus.count ? MATCH_FOCUS : 0))
        return false;
    if (sieve->filter->hides_native)
        *stack = pv_restack_without_native(&sieve->restack, *stack);
    return true;
}

static void sift_totals(struct sieve *sieve)
{
    struct pv_profile *profile = sieve->profile;
    size_t count = profile->totals.count;
    profile->totals.count = 0;
    profile->run.samples = 0;
    pv_map_clear(&profile->total_indexes);
    PV_AUTO_FREE uint32_t *indexes = pv_alloc(count, sizeof(*indexes));
    /* The totals are added back in place, never ahead of the one being read. */
    for (size_t i = 0; i < count; i++) {
        struct pv_total total = profile->totals.items[i];
        bool is_kept = passes(sieve, total.thread, &total.stack, &total.state);
        indexes[i] = is_kept ? pv_profile_add_total(profile, &total) : PV_NO_TOTAL;
    }
    PV_AUTO(pv_bins) unsifted = profile->bins;
    profile->bins = (struct pv_bins){0};
    pv_bins_merge(&profile->bins, &unsifted, 0, indexes);
}

static void sift_times(struct sieve *sieve)
{
    struct pv_profile *profile = sieve->profile;
    size_t kept = 0;
    PV_EACH (sample, &profile->timeline)
        if (passes(sieve, sample->thread, &sample->stack, &sample->state))
            profile->timeline.items[kept++] = *sample;
    profile->timeline.count = kept;
    kept = 0;
    PV_EACH (resident, &profile->resident)
        if (sieve->keeps_process[resident->process])
            profile->resident.items[kept++] = *resident;
    profile->resident.count = kept;
}

struct pv_error *pv_filter_apply(const struct pv_filter *filter, struct pv_profile *profile)
{
    if (filter->drops_sources)
        PV_ARRAY_RELEASE(&profile->sources);
    if (!changes_totals(filter))
        return NULL;
    PV_AUTO(sieve) sieve = {.filter = filter, .profile = profile, .restack.profile = profile};
    PV_TRY(pv_patterns_compile(&sieve.processes, &filter->processes));
    PV_TRY(pv_patterns_compile(&sieve.threads, &filter->threads));
    PV_TRY(pv_patterns_compile(&sieve.focus, &filter->focus));
    PV_TRY(pv_patterns_compile(&sieve.ignore, &filter->ignore));
    PV_TRY(narrow_mode(&sieve));
    choose_threads(&sieve);
    sift_totals(&sieve);
    sift_times(&sieve);
    return NULL;
}
