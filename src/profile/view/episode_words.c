#include "profile/view/episode_words.h"

#include <string.h>

#include "profile/analysis/routes.h"
#include "profile/view/notes.h"

enum {
    LONGEST_CHAIN = 8 /* frames */
};

const char *const pv_episode_words_bounds[PV_BOUND_COUNT] = {
    [PV_BOUND_ABOUT] = "about",
    [PV_BOUND_AT_MOST] = "at most",
    [PV_BOUND_AT_LEAST] = "at least",
};

const char *const pv_episode_words_uses[PV_TIME_USE_COUNT] = {
    [PV_TIME_ON_CPU] = "on a CPU",    [PV_TIME_GIL_WAIT] = "waiting for the GIL",
    [PV_TIME_LOCK] = "on a lock",     [PV_TIME_IO] = "on I/O",
    [PV_TIME_SLEEP] = "asleep",       [PV_TIME_CPU_WAIT] = "waiting for a CPU",
    [PV_TIME_OTHER_WAIT] = "waiting", [PV_TIME_SUSPENDED] = "suspended",
};

void pv_episode_words_time(double nanoseconds, struct pv_text *text)
{
    double milliseconds = nanoseconds / PV_MILLISECOND;
    if (milliseconds < 999.5)
        pv_text_printf(text, "%.3g ms", milliseconds);
    else
        pv_text_printf(text, "%.1f s", milliseconds / 1000);
}

void pv_episode_words_split(const uint64_t *ticks, double period, struct pv_text *text)
{
    uint64_t rest[PV_TIME_USE_COUNT];
    memcpy(rest, ticks, sizeof(rest));
    for (const char *separator = "";; separator = ", ") {
        size_t largest = 0;
        for (size_t use = 1; use < PV_TIME_USE_COUNT; use++)
            largest = rest[use] > rest[largest] ? use : largest;
        if (!rest[largest])
            return;
        pv_text_add(text, separator);
        pv_episode_words_time((double)rest[largest] * period, text);
        pv_text_printf(text, " %s", pv_episode_words_uses[largest]);
        rest[largest] = 0;
    }
}

static double unsampled_time(const struct pv_profile *profile, const struct pv_episode *episode)
{
    double time = (double)(episode->to - episode->from);
    for (int use = 0; use < PV_TIME_USE_COUNT; use++)
        time -= (double)episode->ticks[use] * (double)pv_run_period(&profile->run);
    return time;
}

bool pv_episode_words_is_seen(const struct pv_profile *profile, const struct pv_episode *episode)
{
    return unsampled_time(profile, episode) <= (double)(episode->to - episode->from) * 2 / 3;
}

const char *pv_episode_words_cause(const struct pv_profile *profile, const struct pv_episode *stall)
{
    const uint32_t *ticks = stall->ticks;
    const struct {
        uint64_t ticks;
        const char *words;
    } causes[] = {
        {ticks[PV_TIME_ON_CPU], "computing"},
        {(uint64_t)ticks[PV_TIME_LOCK] + ticks[PV_TIME_IO] + ticks[PV_TIME_SLEEP] +
             ticks[PV_TIME_OTHER_WAIT],
         "in a blocking call"},
        {ticks[PV_TIME_GIL_WAIT], pv_episode_words_uses[PV_TIME_GIL_WAIT]},
        {ticks[PV_TIME_CPU_WAIT], pv_episode_words_uses[PV_TIME_CPU_WAIT]},
    };
    size_t largest = 0;
    for (size_t i = 1; i < PV_COUNT(causes); i++)
        largest = causes[i].ticks > causes[largest].ticks ? i : largest;
    if (unsampled_time(profile, stall) >
        (double)causes[largest].ticks * (double)pv_run_period(&profile->run))
        return profile->episodes.has_waits ? "mostly not sampled" : "mostly off the CPU";
    return causes[largest].words;
}

static void add_thread(const struct pv_profile *profile, pv_thread_id id, struct pv_text *text)
{
    const struct pv_profile_thread *thread = &profile->threads.items[id];
    if (thread->name)
        pv_text_printf(text, " in %s", pv_profile_string(profile, thread->name));
    else if (thread->tid)
        pv_text_printf(text, " in thread %d", thread->tid);
    if (profile->processes.count > 1)
        pv_text_printf(text, " %s process %d", thread->name || thread->tid ? "of" : "in",
                       profile->processes.items[thread->process].pid);
}

void pv_episode_words_facts(const struct pv_profile *profile, const struct pv_episode *episode,
                            struct pv_text *text)
{
    pv_text_printf(text, "at %.2f s", (double)episode->from / PV_SECOND);
    add_thread(profile, episode->thread, text);
    pv_string_id route = pv_routes_name(profile, episode->labels);
    pv_string_id trace = pv_routes_label(profile, episode->labels, "trace_id");
    if (route && episode->kind != PV_EPISODE_REQUEST)
        pv_text_printf(text, ", for %s", pv_profile_string(profile, route));
    if (trace)
        pv_text_printf(text, ", trace %s", pv_profile_string(profile, trace));
    if (episode->kind == PV_EPISODE_STALL)
        pv_text_printf(text, ", %s", pv_episode_words_cause(profile, episode));
    pv_text_add(text, ": ");
    uint64_t ticks[PV_TIME_USE_COUNT];
    for (int use = 0; use < PV_TIME_USE_COUNT; use++)
        ticks[use] = episode->ticks[use];
    double period = (double)pv_run_period(&profile->run);
    pv_episode_words_split(ticks, period, text);
    double unsampled = unsampled_time(profile, episode);
    if (unsampled > period * 3 / 2) {
        pv_text_add(text, ", ");
        pv_episode_words_time(unsampled, text);
        pv_text_add(text, " not sampled");
    }
}

pv_stack_id pv_episode_words_root(const struct pv_paths *paths, const struct pv_episode *episode)
{
    uint32_t depth = pv_paths_get(paths, episode->places->stack)->depth;
    return pv_paths_cut(paths, episode->places->stack, depth - PV_MIN(episode->callees, depth));
}

static bool is_mine(const struct pv_paths *paths, pv_stack_id stack)
{
    return stack && pv_paths_function(paths, stack).rank == PV_BLAME_MY_CODE;
}

/* Of a library's frames it has those next to the user's code, and the last. */
void pv_episode_words_chain(const struct pv_paths *paths, const struct pv_view *view,
                            const struct pv_episode *episode, struct pv_text *text)
{
    const struct pv_call_path *root = pv_paths_get(paths, pv_episode_words_root(paths, episode));
    if (episode->kind == PV_EPISODE_CALL && is_mine(paths, root->caller))
        root = pv_paths_get(paths, root->caller);
    /* If it was several calls, the loop that made them may be further out. */
    while (episode->bound == PV_BOUND_AT_MOST && is_mine(paths, root->caller))
        root = pv_paths_get(paths, root->caller);
    const struct pv_call_path *shown[PV_DEEPEST_PATH];
    size_t count = 0;
    for (const struct pv_call_path *path = pv_paths_get(paths, episode->places->stack);
         path->depth && path->depth >= root->depth; path = pv_paths_get(paths, path->caller))
        if (!count || path->depth == root->depth || is_mine(paths, path->end) ||
            is_mine(paths, path->caller))
            shown[count++] = path;
    for (size_t i = count, depth = 0; i-- > 0;) {
        if (i >= LONGEST_CHAIN / 2 && count - i > LONGEST_CHAIN / 2)
            continue;
        if (depth)
            pv_text_add(text, shown[i]->depth > depth + 1 ? " > ... > " : " > ");
        pv_notes_line(paths->profile, view, pv_paths_frame(paths, shown[i]->end), text);
        depth = shown[i]->depth;
    }
}
