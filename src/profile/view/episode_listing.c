#include "profile/view/episode_listing.h"

#include <inttypes.h>
#include <string.h>

#include "profile/analysis/episodes/stalls.h"
#include "profile/analysis/routes.h"
#include "profile/model/run.h"
#include "profile/view/episode_words.h"
#include "profile/view/notes.h"

enum {
    ROUTE_LINES = 3
};

/* Lengths that differ by less are given as one. */
#define ALIKE_SHARE 0.8

/* An episode under its heading. */
struct member {
    uint64_t group;
    double group_time;
    const struct pv_episode *episode;
};

struct members {
    PV_ARRAY(struct member) list;
};

static void members_release(struct members *members)
{
    PV_ARRAY_RELEASE(&members->list);
}

static struct pv_listing_row *add_row(struct pv_episode_listing *listing, enum pv_listing_role role)
{
    PV_PUSH(&listing->rows, (struct pv_listing_row){.role = role});
    listing->headings += role == PV_LISTING_HEADING;
    return &listing->rows.items[listing->rows.count - 1];
}

static struct pv_text *add_note(struct pv_episode_listing *listing, const char *start)
{
    struct pv_text *text = &add_row(listing, PV_LISTING_NOTE)->text;
    pv_text_add(text, start);
    return text;
}

static void add_more(struct pv_episode_listing *listing, size_t count, size_t most,
                     const char *what)
{
    if (count > most)
        pv_text_printf(&add_row(listing, PV_LISTING_MORE)->text, "%zu more %s%s", count - most,
                       what, count - most == 1 ? "" : "s");
}

static double length_of(const struct pv_episode *episode)
{
    return (double)(episode->to - episode->from);
}

static void add_length(const struct pv_episode *episode, struct pv_text *text)
{
    pv_text_printf(text, "%s ", pv_episode_words_bounds[episode->bound]);
    pv_episode_words_time(length_of(episode), text);
}

static void add_line(struct pv_episode_listing *listing, struct pv_listing_row *row,
                     pv_frame_id frame, enum pv_time_use use)
{
    pv_notes_line(listing->profile, listing->view, frame, &row->text);
    pv_text_printf(&row->text, ", %s", pv_episode_words_uses[use]);
}

static void add_places(struct pv_episode_listing *listing, const struct pv_episode *request)
{
    const struct pv_paths *paths = &listing->paths;
    for (const struct pv_episode_place *place = request->places;
         place < request->places + PV_EPISODE_PLACES; place++) {
        if (!place->stack || place->ticks <= request->places->ticks / 10)
            continue;
        struct pv_listing_row *row = add_row(listing, PV_LISTING_DETAIL);
        pv_episode_words_time((double)place->ticks * (double)pv_run_period(&listing->profile->run),
                              &row->lead);
        add_line(listing, row, pv_paths_frame(paths, pv_paths_get(paths, place->stack)->charged),
                 place->use);
    }
}

/* Episodes that follow each other with the same chain of calls share it. */
static void add_episodes(struct pv_episode_listing *listing, const struct member *members,
                         size_t count, const char *what)
{
    size_t shown = PV_MIN(count, listing->most_under_heading);
    for (size_t i = 0; i < shown; i++) {
        const struct pv_episode *episode = members[i].episode;
        struct pv_listing_row *row = add_row(listing, PV_LISTING_EPISODE);
        row->episode = episode;
        add_length(episode, &row->lead);
        pv_episode_words_facts(listing->profile, episode, &row->text);
        if (episode->kind == PV_EPISODE_REQUEST) {
            add_places(listing, episode);
            continue;
        }
        PV_AUTO(pv_text) chain = {0}, next = {0};
        pv_episode_words_chain(&listing->paths, listing->view, episode, &chain);
        if (i + 1 < shown)
            pv_episode_words_chain(&listing->paths, listing->view, members[i + 1].episode, &next);
        if (pv_text_length(&chain) && strcmp(pv_text_string(&chain), pv_text_string(&next)) != 0)
            pv_text_add(&add_row(listing, PV_LISTING_DETAIL)->text, pv_text_string(&chain));
    }
    add_more(listing, count, shown, what);
}

/* The stack that ends in a slow call's function, or in the line that held a loop. */
static pv_stack_id subject_of(const struct pv_paths *paths, const struct pv_episode *episode)
{
    pv_stack_id root = pv_episode_words_root(paths, episode);
    const struct pv_call_path *path = pv_paths_get(paths, episode->places->stack);
    if (episode->kind == PV_EPISODE_CALL)
        return root;
    return pv_paths_get(paths, path->charged)->depth < pv_paths_get(paths, root)->depth
               ? path->end
               : path->charged;
}

static uint64_t group_of(const struct pv_paths *paths, const struct pv_episode *episode)
{
    const struct pv_profile *profile = paths->profile;
    if (episode->kind == PV_EPISODE_REQUEST)
        return pv_routes_name(profile, episode->labels);
    pv_stack_id subject = subject_of(paths, episode);
    uint32_t function = pv_paths_get(paths, subject)->function;
    if (episode->kind == PV_EPISODE_CALL)
        return pv_map_pair(function, episode->bound);
    uint32_t line = (uint32_t)pv_profile_frame(profile, pv_paths_frame(paths, subject))->line;
    return pv_map_pair(function, line << 1 | pv_episode_words_is_seen(profile, episode));
}

static int by_group(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    return PV_COMPARE(b->group_time, a->group_time) ?: PV_COMPARE(a->group, b->group)
        ?: PV_COMPARE(length_of(b->episode), length_of(a->episode))
        ?: PV_COMPARE(a->episode->from, b->episode->from) ?: PV_COMPARE(a->episode, b->episode);
}

static size_t count_group(const struct members *members, size_t first)
{
    size_t end = first;
    while (end < members->list.count &&
           members->list.items[end].group == members->list.items[first].group)
        end++;
    return end - first;
}

/* By group, and in each the longest first. */
static void gather(struct members *members, const struct pv_paths *paths, enum pv_episode_kind kind)
{
    PV_EACH (episode, &paths->profile->episodes.list)
        if (episode->kind == kind && (kind == PV_EPISODE_REQUEST || subject_of(paths, episode)))
            PV_PUSH(&members->list, (struct member){group_of(paths, episode), 0, episode});
    PV_SORT(&members->list, by_group);
}

static size_t rank_groups(struct members *members)
{
    size_t groups = 0;
    for (size_t first = 0, count; first < members->list.count; first += count, groups++) {
        struct member *group = &members->list.items[first];
        count = count_group(members, first);
        for (size_t i = 0; i < count; i++)
            group->group_time += length_of(group[i].episode);
        for (size_t i = 1; i < count; i++)
            group[i].group_time = group->group_time;
    }
    PV_SORT(&members->list, by_group);
    return groups;
}

/* "3 calls of about 1.0 s". Stalls can have several bounds, and all are then of at least. */
static void add_lengths(const struct member *group, size_t count, const char *what,
                        struct pv_text *text)
{
    double longest = length_of(group->episode), shortest = length_of(group[count - 1].episode);
    enum pv_bound bound = PV_BOUND_ABOUT;
    for (size_t i = 0; i < count; i++)
        bound = PV_MAX(bound, group[i].episode->bound);
    pv_text_printf(text, "%zu %s%s of %s ", count, what, count == 1 ? "" : "s",
                   pv_episode_words_bounds[bound]);
    if (bound != PV_BOUND_ABOUT) {
        pv_episode_words_time(bound == PV_BOUND_AT_MOST ? longest : shortest, text);
    } else if (shortest >= ALIKE_SHARE * longest) {
        pv_episode_words_time(length_of(group[count / 2].episode), text);
    } else {
        pv_episode_words_time(shortest, text);
        pv_text_add(text, " to ");
        pv_episode_words_time(longest, text);
    }
}

static void add_function(const struct pv_profile *profile, const struct pv_view *view,
                         pv_frame_id id, struct pv_text *text)
{
    const struct pv_frame *frame = pv_profile_frame(profile, id);
    pv_text_add(text, pv_profile_string(profile, frame->name));
    if (frame->file && frame->first_line > 0)
        pv_text_printf(text, " (%s:%d)", pv_view_place(view, profile, frame), frame->first_line);
    else if (frame->file)
        pv_text_printf(text, " (%s)", pv_view_place(view, profile, frame));
}

static void add_group(struct pv_episode_listing *listing, const struct member *group, size_t count)
{
    const struct pv_profile *profile = listing->profile;
    const struct pv_episode *first = group->episode;
    const char *what = first->kind == PV_EPISODE_CALL ? "call" : "stall";
    pv_frame_id frame = pv_paths_frame(&listing->paths, subject_of(&listing->paths, first));
    struct pv_listing_row *row = add_row(listing, PV_LISTING_HEADING);
    add_lengths(group, count, what, &row->text);
    if (first->kind == PV_EPISODE_CALL) {
        uint32_t usual = 0;
        for (size_t i = 0; i < count; i++)
            usual = PV_MAX(usual, group[i].episode->usual);
        add_function(profile, listing->view, frame, &row->lead);
        pv_text_add(&row->text, ", where most take under ");
        pv_episode_words_time((double)usual * (double)pv_run_period(&profile->run), &row->text);
    } else {
        pv_text_add(&row->lead, pv_episode_words_is_seen(profile, first) ? "" : "Near ");
        pv_notes_line(profile, listing->view, frame, &row->lead);
    }
    add_episodes(listing, group, count, what);
}

static void add_groups(struct pv_episode_listing *listing, struct members *members,
                       const char *what)
{
    size_t groups = rank_groups(members);
    for (size_t first = 0, count;
         first < members->list.count && listing->headings < listing->most_headings;
         first += count) {
        count = count_group(members, first);
        add_group(listing, &members->list.items[first], count);
    }
    add_more(listing, groups, listing->most_headings, what);
}

static void note_left_out(struct pv_episode_listing *listing, enum pv_episode_kind kind)
{
    uint64_t count = listing->profile->episodes.left_out[kind];
    if (count)
        pv_text_printf(add_note(listing, "Left out for want of room: "), "%" PRIu64 " %s.", count,
                       kind == PV_EPISODE_CALL ? "of the least unusual" : "of the shortest");
}

/* False if the profile cannot have episodes of threads. */
static bool note_lack(struct pv_episode_listing *listing)
{
    const struct pv_profile *profile = listing->profile;
    bool has_threads = profile->episodes.list.count || !profile->threads.count;
    PV_EACH (thread, &profile->threads)
        has_threads |= thread->tid || thread->runtime_id;
    if (profile->coverage.intervals.count)
        add_note(listing,
                 "The agent keeps no times of single samples, which single requests, slow "
                 "calls and stalls need. For those, run 'pitviper record --mode wall --pid "
                 "PID -o FILE.pitviper'.");
    else if (!profile->episodes.were_sought)
        add_note(listing, "This view needs the times of samples, as in a recording or in an HTML "
                          "report that this pitviper made.");
    else if (!has_threads)
        add_note(listing, "This view needs threads kept apart. Record to a .pitviper file or an "
                          "HTML report.");
    return profile->episodes.were_sought && has_threads;
}

static void list_calls(struct pv_episode_listing *listing, struct members *members)
{
    if (!note_lack(listing))
        return;
    bool has_doubt = false;
    PV_EACH (member, &members->list)
        has_doubt |= member->episode->bound == PV_BOUND_AT_MOST;
    if (!members->list.count)
        add_note(listing, "No call was seen to take far longer than is usual for its function.");
    if (has_doubt)
        add_note(listing, "\"At most\" is for what may have been several calls in a row.");
    if (members->list.count && listing->profile->episodes.has_loop)
        add_note(listing, "Each step of a task or greenlet counts as a call.");
    if (!listing->profile->episodes.has_waits)
        add_note(listing, "Waits were not sampled, so a call counts from its first time on a CPU "
                          "to its last. --mode wall has them.");
    note_left_out(listing, PV_EPISODE_CALL);
    add_groups(listing, members, "function");
}

static void list_stalls(struct pv_episode_listing *listing, struct members *members)
{
    if (!note_lack(listing))
        return;
    const struct pv_episodes *episodes = &listing->profile->episodes;
    if (!episodes->has_loop && !members->list.count) {
        add_note(listing, "No event loop of asyncio, uvloop, trio or gevent was seen.");
        return;
    }
    int64_t period = pv_run_period(&listing->profile->run);
    struct pv_text *text = add_note(listing, members->list.count ? "Each time that one" : "No");
    pv_text_printf(text, " callback, task or greenlet %s an event loop for more than ",
                   members->list.count ? "held" : "was seen to hold");
    pv_episode_words_time(
        (double)PV_MAX(episodes->stall_threshold,
                       pv_stall_shortest(episodes->stall_threshold, period) - period),
        text);
    pv_text_add(text, ".");
    if (!episodes->has_waits)
        add_note(listing, "Waits were not sampled, so most blocking calls are missing. --mode wall "
                          "has them.");
    if (!episodes->has_turns)
        add_note(listing, "Nothing in this profile tells one callback from the next, so a stall is "
                          "seen only if it is a single wait.");
    note_left_out(listing, PV_EPISODE_STALL);
    add_groups(listing, members, "line");
}

static void add_route(struct pv_episode_listing *listing, const struct pv_routes *routes,
                      const struct pv_route *route, const struct members *members)
{
    double period = PV_SECOND / pv_run_effective_rate(&listing->profile->run);
    struct pv_listing_row *row = add_row(listing, PV_LISTING_HEADING);
    pv_text_add(&row->lead, pv_profile_string(listing->profile, route->name));
    pv_episode_words_split(route->by_use, period, &row->text);
    size_t first = PV_COUNT_UP_TO(&routes->lines, route, route->name - 1);
    size_t end = PV_COUNT_UP_TO(&routes->lines, route, route->name);
    for (size_t i = first; i < PV_MIN(end, first + ROUTE_LINES); i++) {
        const struct pv_route_line *line = &routes->lines.items[i];
        row = add_row(listing, PV_LISTING_LINE);
        pv_episode_words_time((double)line->ticks * period, &row->lead);
        add_line(listing, row, line->frame, line->use);
    }
    first = PV_COUNT_UP_TO(&members->list, group, route->name - 1);
    end = PV_COUNT_UP_TO(&members->list, group, route->name);
    if (first == end)
        return;
    pv_text_add(&add_row(listing, PV_LISTING_CAPTION)->text, "Its slowest requests:");
    add_episodes(listing, &members->list.items[first], end - first, "request");
}

static void note_requests(struct pv_episode_listing *listing, const struct pv_routes *routes,
                          const struct members *members)
{
    const struct pv_profile *profile = listing->profile;
    bool has_partial = false, has_tasks = false;
    PV_EACH (route, &routes->ranked)
        has_tasks |= route->by_use[PV_TIME_SUSPENDED] != 0;
    PV_EACH (member, &members->list)
        has_partial |= member->episode->bound == PV_BOUND_AT_LEAST;
    if (routes->unlabelled) {
        struct pv_text *text = add_note(listing, "Outside any request: ");
        pv_episode_words_time(
            (double)routes->unlabelled * PV_SECOND / pv_run_effective_rate(&profile->run), text);
        pv_text_add(text, " on a CPU.");
    }
    if (profile->coverage.intervals.count)
        add_note(listing, "The agent samples only time on a CPU, so waits are left out.");
    else if (profile->run.mode == PV_MODE_CPU || profile->run.mode == PV_MODE_GIL)
        pv_text_printf(add_note(listing, "A profile in "),
                       "%s mode leaves out waits. Record with --mode wall.",
                       pv_mode_names[profile->run.mode]);
    else if (has_partial)
        pv_text_add(
            add_note(listing, "\"At least\" is for a request that may have gone on unseen."),
            has_tasks ? "" : " To see a task while it awaits, record with --tasks.");
    if (!profile->episodes.were_sought)
        note_lack(listing);
    else if (!members->list.count)
        add_note(listing, "No single request was seen for long enough to be listed, or the server "
                          "does not tell them apart.");
    note_left_out(listing, PV_EPISODE_REQUEST);
}

static void list_requests(struct pv_episode_listing *listing, const struct members *members)
{
    PV_AUTO(pv_routes) routes = {0};
    pv_routes_init(&routes, &listing->paths);
    if (!routes.ranked.count) {
        pv_text_add(add_note(listing, "No sample is known to be of a request. "),
                    listing->profile->coverage.intervals.count
                        ? "Run the agent with --requests; with --no-flamegraph, also with --format "
                          "recording."
                        : "Record with --requests.");
        return;
    }
    if (pv_run_effective_rate(&listing->profile->run) <= 0) {
        add_note(listing, "This view needs the rate of samples. --by-label request does not.");
        return;
    }
    note_requests(listing, &routes, members);
    for (size_t i = 0; i < PV_MIN(routes.ranked.count, listing->most_headings); i++)
        add_route(listing, &routes, &routes.ranked.items[i], members);
    add_more(listing, routes.ranked.count, listing->most_headings, "route");
}

static void drop_rows(struct pv_episode_listing *listing)
{
    PV_EACH (row, &listing->rows) {
        pv_text_release(&row->lead);
        pv_text_release(&row->text);
    }
    listing->rows.count = listing->headings = 0;
}

void pv_episode_listing_fill(struct pv_episode_listing *listing, enum pv_episode_kind kind)
{
    drop_rows(listing);
    listing->paths.profile = listing->profile;
    pv_paths_update(&listing->paths);
    PV_AUTO(members) members = {0};
    gather(&members, &listing->paths, kind);
    if (kind == PV_EPISODE_REQUEST)
        list_requests(listing, &members);
    else if (kind == PV_EPISODE_CALL)
        list_calls(listing, &members);
    else
        list_stalls(listing, &members);
}

void pv_episode_listing_release(struct pv_episode_listing *listing)
{
    drop_rows(listing);
    PV_ARRAY_RELEASE(&listing->rows);
    pv_paths_release(&listing->paths);
}

void pv_episode_listing_worst_stall(const struct pv_profile *profile, const struct pv_view *view,
                                    struct pv_text *text)
{
    const struct pv_episode *worst = NULL;
    uint64_t count = profile->episodes.left_out[PV_EPISODE_STALL];
    PV_EACH (episode, &profile->episodes.list) {
        if (episode->kind != PV_EPISODE_STALL)
            continue;
        count++;
        worst = !worst || length_of(episode) > length_of(worst) ? episode : worst;
    }
    if (!worst)
        return;
    PV_AUTO(pv_paths) paths = {.profile = profile};
    pv_paths_update(&paths);
    if (count == 1)
        pv_text_add(text, "An event loop stalled for ");
    else
        pv_text_printf(text, "An event loop stalled %" PRIu64 " times, at worst for ", count);
    add_length(worst, text);
    pv_text_printf(text, " at %.2f s, %s %s ", (double)worst->from / PV_SECOND,
                   pv_episode_words_cause(profile, worst),
                   pv_episode_words_is_seen(profile, worst) ? "at" : "near");
    pv_notes_line(profile, view, pv_paths_frame(&paths, subject_of(&paths, worst)), text);
    pv_text_add(text, ".");
}
