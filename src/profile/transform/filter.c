#include "profile/transform/filter.h"

#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "base/log.h"
#include "profile/transform/forks.h"
#include "profile/transform/native_join.h"
#include "profile/transform/stack_rewrite.h"

/* Each value of a label gets its own copy of the stacks. */
#define ROOTS_LIMIT ((size_t)1 << 30)

enum match {
    MATCH_FOCUS = 1 << 0,
    MATCH_IGNORE = 1 << 1,
};

struct pass {
    const struct pv_filter *filter;
    struct pv_profile *profile;
    struct pv_patterns processes, threads, focus, ignore;
    bool needs_cpu, needs_gil;
    bool *keeps_process, *keeps_thread;
    PV_ARRAY(uint8_t) frame_matches, stack_matches; /* enum match bits, by id */
    struct pv_stack_rewrite rewrite;
    struct pv_by_label by_label;
    struct pv_map links; /* by link: 1 + its rewritten one */
};

static void pass_release(struct pass *pass)
{
    pv_patterns_release(&pass->processes);
    pv_patterns_release(&pass->threads);
    pv_patterns_release(&pass->focus);
    pv_patterns_release(&pass->ignore);
    free(pass->keeps_process);
    free(pass->keeps_thread);
    PV_ARRAY_RELEASE(&pass->frame_matches);
    PV_ARRAY_RELEASE(&pass->stack_matches);
    pv_stack_rewrite_release(&pass->rewrite);
    pv_by_label_release(&pass->by_label);
    pv_map_release(&pass->links);
}

static bool changes_totals(const struct pv_filter *filter)
{
    return filter->processes.count || filter->threads.count || filter->focus.count ||
           filter->ignore.count || filter->has_mode || filter->hides_native ||
           filter->drops_attribution || pv_label_options_are_set(&filter->labels);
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

/* Samples are cut before they are searched. What a file has ready-made cannot be cut. */
static void clip_episodes(struct pv_profile *profile, int64_t start, int64_t end)
{
    size_t kept = 0;
    PV_EACH (episode, &profile->episodes.list) {
        if (episode->from < start || episode->to - pv_run_period(&profile->run) > end)
            continue;
        episode->from -= start;
        episode->to -= start;
        profile->episodes.list.items[kept++] = *episode;
    }
    profile->episodes.list.count = kept;
}

/* Returns the time that is still covered. */
static int64_t clip_coverage(struct pv_profile *profile, struct pv_span span)
{
    struct pv_coverage *coverage = &profile->coverage;
    size_t kept = 0;
    PV_EACH (interval, &coverage->intervals) {
        int64_t time = pv_interval_middle(*interval) - profile->run.started;
        if (time >= span.from && time < span.to)
            coverage->intervals.items[kept++] = *interval;
    }
    coverage->intervals.count = kept;
    return PV_MIN(pv_coverage_sums(coverage).sampled, profile->run.duration);
}

void pv_filter_clip(struct pv_profile *profile, struct pv_span span)
{
    struct pv_run *run = &profile->run;
    int64_t start = PV_MAX(span.from, 0);
    int64_t length = profile->coverage.intervals.count
                         ? clip_coverage(profile, span)
                         : PV_MAX(PV_MIN(span.to, run->duration) - start, 0);
    if (length < run->duration)
        run->ticks = (uint64_t)round((double)run->ticks * (double)length / (double)run->duration);
    run->is_complete &= length == run->duration;
    run->duration = length;
    if (run->started && length)
        run->started += start;
    PV_EACH (sample, &profile->timeline)
        sample->time -= start;
    clip_resident(profile, start, start + length);
    clip_episodes(profile, start, start + length);
}

static struct pv_error *narrow_mode(struct pass *pass)
{
    enum pv_mode recorded = pass->profile->run.mode, wanted = pass->filter->mode;
    if (!pass->filter->has_mode || wanted == recorded)
        return NULL;
    if (recorded != PV_MODE_WALL && !(recorded == PV_MODE_CPU && wanted == PV_MODE_GIL))
        return pv_error_remedy(
            pv_error_new(PV_UNSUPPORTED, "its mode is %s, so it lacks samples that --mode %s needs",
                         pv_mode_names[recorded], pv_mode_names[wanted]),
            "record with --mode wall, which can be narrowed to the other modes");
    pass->needs_cpu = wanted == PV_MODE_CPU;
    pass->needs_gil = wanted == PV_MODE_GIL;
    pass->profile->run.mode = wanted;
    return NULL;
}

static bool is_process_wanted(const struct pass *pass, const struct pv_profile_process *process)
{
    uint64_t pid = (uint64_t)process->pid;
    for (int tag = 0; tag < PV_TAG_COUNT; tag++)
        if (pv_patterns_match_either(&pass->processes, pid,
                                     pv_profile_string(pass->profile, process->tags[tag])))
            return true;
    return pass->processes.count == 0 ||
           pv_patterns_match_either(&pass->processes, pid,
                                    pv_profile_string(pass->profile, process->command));
}

static bool is_thread_wanted(const struct pass *pass, const struct pv_profile_thread *thread)
{
    const char *name = pv_profile_string(pass->profile, thread->name);
    return pass->threads.count == 0 ||
           pv_patterns_match_either(&pass->threads, (uint64_t)thread->tid, name) ||
           pv_patterns_match_either(&pass->threads, thread->runtime_id, "");
}

static void choose_threads(struct pass *pass)
{
    const struct pv_profile *profile = pass->profile;
    pass->keeps_process = pv_alloc(profile->processes.count, sizeof(bool));
    for (size_t i = 0; i < profile->processes.count; i++)
        pass->keeps_process[i] = is_process_wanted(pass, &profile->processes.items[i]);
    pass->keeps_thread = pv_alloc(profile->threads.count, sizeof(bool));
    for (size_t i = 0; i < profile->threads.count; i++) {
        const struct pv_profile_thread *thread = &profile->threads.items[i];
        pass->keeps_thread[i] =
            pass->keeps_process[thread->process] && is_thread_wanted(pass, thread);
    }
}

static uint8_t match_frame(const struct pass *pass, const struct pv_frame *frame)
{
    const pv_string_id names[] = {frame->name, frame->file, frame->short_file, frame->module};
    uint8_t matches = 0;
    for (size_t i = 0; i < PV_COUNT(names); i++) {
        const char *name = pv_profile_string(pass->profile, names[i]);
        matches |= pv_patterns_match(&pass->focus, name) ? MATCH_FOCUS : 0;
        matches |= pv_patterns_match(&pass->ignore, name) ? MATCH_IGNORE : 0;
    }
    return matches;
}

/* Catches up with the profile's tables, which grow as stacks are rewritten. */
static uint8_t match_stack(struct pass *pass, pv_stack_id stack)
{
    const struct pv_profile *profile = pass->profile;
    for (size_t id = pass->frame_matches.count; id < pv_intern_count(&profile->frames); id++)
        PV_PUSH(&pass->frame_matches, match_frame(pass, pv_profile_frame(profile, id)));
    for (size_t id = pass->stack_matches.count; id <= stack; id++) {
        struct pv_stack top = profile->stacks.items[id];
        uint8_t matches =
            id ? pass->stack_matches.items[top.caller] | pass->frame_matches.items[top.frame] : 0;
        PV_PUSH(&pass->stack_matches, matches);
    }
    return pass->stack_matches.items[stack];
}

/* A linked stack has no say in whether its sample is kept, but is rewritten as any other is. */
static pv_link_id rewrite_link(struct pass *pass, pv_link_id id)
{
    uint64_t *known = pv_map_slot(&pass->links, id);
    if (*known)
        return (pv_link_id)*known - 1;
    struct pv_link link = *pv_profile_link(pass->profile, id);
    if (pass->filter->drops_attribution && link.thread != PV_NO_THREAD &&
        pv_stack_rewrite_has_caller(&pass->rewrite, link.stack))
        link.stack = pv_stack_rewrite_without_caller(&pass->rewrite, link.thread, link.stack);
    if (pass->filter->hides_native)
        link.stack = pv_stack_rewrite_without_native(&pass->rewrite, link.stack);
    *known = 1 + (uint64_t)pv_profile_add_link(pass->profile, link);
    return (pv_link_id)*known - 1;
}

/* Whether such samples are kept; they may get another stack, state and link. */
static bool passes(void *context, struct pv_total *total)
{
    struct pass *pass = context;
    if (!pass->keeps_thread[total->thread] ||
        !pv_by_label_matches(&pass->by_label, total->labels) ||
        (pass->needs_cpu && !pv_total_is_on_cpu(total)) ||
        (pass->needs_gil && !(total->state & PV_SAMPLE_HOLDS_GIL)))
        return false;
    if (pass->filter->drops_attribution && (total->state & PV_SAMPLE_CHARGED)) {
        total->stack = pv_stack_rewrite_without_caller(&pass->rewrite, total->thread, total->stack);
        total->state &= ~PV_SAMPLE_CHARGED;
    }
    if (match_stack(pass, total->stack) != (pass->focus.count ? MATCH_FOCUS : 0))
        return false;
    if (pass->filter->hides_native)
        total->stack = pv_stack_rewrite_without_native(&pass->rewrite, total->stack);
    total->stack = pv_by_label_root(&pass->by_label, total->labels, total->stack);
    if (total->link)
        total->link = rewrite_link(pass, total->link);
    return true;
}

/* A sample tells of the time since the one before, so it inherits what dropped ones have told. */
static uint8_t weaker(uint8_t continuity, uint8_t *of_dropped, bool is_kept)
{
    continuity = PV_MIN(continuity, *of_dropped);
    *of_dropped = is_kept ? PV_CONTINUITY_UNMOVED : continuity;
    return continuity;
}

static void filter_times(struct pass *pass)
{
    struct pv_profile *profile = pass->profile;
    PV_AUTO_FREE uint8_t *dropped = pv_alloc(profile->threads.count, 1);
    memset(dropped, PV_CONTINUITY_UNMOVED, profile->threads.count);
    size_t kept = 0;
    PV_EACH (row, &profile->timeline) {
        struct pv_sample sample = pv_timeline_get(&profile->timeline, row);
        struct pv_total like = {sample.thread,   sample.stack,  sample.state,
                                sample.category, sample.labels, .link = sample.link};
        bool is_kept = passes(pass, &like);
        if (!(sample.state & PV_SAMPLE_SUSPENDED))
            sample.continuity = weaker(sample.continuity, &dropped[sample.thread], is_kept);
        if (!is_kept)
            continue;
        sample.stack = like.stack;
        sample.state = like.state;
        sample.link = like.link;
        pv_timeline_set(&profile->timeline, row, &sample);
        profile->timeline.items[kept++] = *row;
    }
    profile->timeline.count = kept;
    kept = 0;
    PV_EACH (resident, &profile->resident)
        if (pass->keeps_process[resident->process])
            profile->resident.items[kept++] = *resident;
    profile->resident.count = kept;
    kept = 0;
    PV_EACH (summary, &profile->memory)
        if (pass->keeps_process[summary->process])
            profile->memory.items[kept++] = *summary;
    profile->memory.count = kept;
}

/* One is kept whole if a sample at any of its places would be, whatever the mode. */
static void filter_episodes(struct pass *pass)
{
    struct pv_episodes *episodes = &pass->profile->episodes;
    size_t kept = 0;
    PV_EACH (episode, &episodes->list) {
        bool is_kept = false;
        for (size_t i = 0; i < PV_EPISODE_PLACES && !is_kept; i++)
            is_kept = episode->places[i].ticks &&
                      passes(pass, &(struct pv_total){episode->thread, episode->places[i].stack,
                                                      PV_SAMPLE_ACTIVE | PV_SAMPLE_HOLDS_GIL,
                                                      .labels = episode->labels});
        if (is_kept)
            episodes->list.items[kept++] = *episode;
    }
    episodes->list.count = kept;
}

/* An HTML report has those that reached the threshold with which it was made. */
static void raise_stall_threshold(struct pv_episodes *episodes, int64_t threshold)
{
    if (threshold <= episodes->stall_threshold)
        return;
    size_t kept = 0;
    PV_EACH (episode, &episodes->list)
        if (episode->kind != PV_EPISODE_STALL || episode->to - episode->from > threshold)
            episodes->list.items[kept++] = *episode;
    /* Those that found no room were shorter than all that did. */
    if (kept < episodes->list.count)
        episodes->left_out[PV_EPISODE_STALL] = 0;
    episodes->list.count = kept;
    episodes->stall_threshold = threshold;
}

void pv_filter_prepare_view(struct pv_profile *profile)
{
    pv_native_join(profile);
    PV_AUTO(pv_forks) forks = {.profile = profile};
    pv_forks_cut(&forks);
}

void pv_filter_note(const struct pv_filter *filter, const struct pv_profile *profile)
{
    if (filter->has_mode && filter->mode == PV_MODE_GIL && profile->run.mode == PV_MODE_CPU)
        pv_log_note("a recording in cpu mode lacks any thread that slept while it held the GIL");
    pv_by_label_note_missing(profile, &filter->labels);
}

struct pv_error *pv_filter_apply(const struct pv_filter *filter, struct pv_profile *profile)
{
    if (filter->my_code)
        profile->run.my_code = pv_profile_add_string(profile, filter->my_code);
    if (filter->is_for_view)
        pv_filter_prepare_view(profile);
    if (filter->hides_native)
        profile->joined_samples = 0;
    if (filter->drops_sources)
        PV_ARRAY_RELEASE(&profile->sources);
    raise_stall_threshold(&profile->episodes, filter->stall_threshold);
    if (!changes_totals(filter))
        return NULL;
    PV_AUTO(pass) pass = {.filter = filter, .profile = profile, .rewrite.profile = profile};
    PV_TRY(pv_patterns_compile(&pass.processes, &filter->processes));
    PV_TRY(pv_patterns_compile(&pass.threads, &filter->threads));
    PV_TRY(pv_patterns_compile(&pass.focus, &filter->focus));
    PV_TRY(pv_patterns_compile(&pass.ignore, &filter->ignore));
    if (!filter->is_quiet)
        pv_filter_note(filter, profile);
    PV_TRY(narrow_mode(&pass));
    choose_threads(&pass);
    pv_by_label_init(&pass.by_label, profile, &filter->labels);
    size_t limit = profile->size_limit;
    if (filter->labels.roots.count)
        profile->size_limit = profile->size + ROOTS_LIMIT;
    pv_profile_rewrite_totals(profile, passes, &pass);
    filter_times(&pass);
    filter_episodes(&pass);
    bool is_full = filter->labels.roots.count && pv_profile_is_full(profile);
    profile->size_limit = limit;
    if (is_full)
        return pv_error_remedy(pv_error_new(PV_UNSUPPORTED,
                                            "--by-label makes more than %zu MiB of stacks",
                                            ROOTS_LIMIT >> 20),
                               "choose some values with --label, or a key that has fewer");
    return NULL;
}
