#include "format/folder/window.h"

#include "base/alloc.h"

struct search {
    const struct pv_window *window;
    const struct pv_filter *filter;
    int64_t origin; /* of the filter's times; 0 until it is known */
};

static struct pv_span in_seconds(struct pv_interval interval)
{
    /* One that lies within a second counts for the second before, as its end does. */
    int64_t to = interval.to / PV_SECOND;
    return (struct pv_span){PV_MIN(interval.from / PV_SECOND, to - 1), to};
}

static bool overlap(struct pv_span a, struct pv_span b)
{
    return a.to > b.from && a.from < b.to;
}

static int64_t since_origin(const struct search *search, int64_t time)
{
    return (time - search->origin + PV_SECOND / 2) / PV_SECOND * PV_SECOND;
}

static bool is_in_filter(const struct search *search, struct pv_interval interval)
{
    const struct pv_filter *filter = search->filter;
    return (!filter->from || since_origin(search, interval.to) > filter->from) &&
           (!filter->to || since_origin(search, interval.from) < filter->to);
}

/* A name is never before the second in which its interval ended. */
static bool is_too_early(const struct search *search, const struct pv_listed *listed)
{
    if (listed->time == PV_UNNAMED)
        return false;
    return listed->time <= search->window->span.from ||
           (search->origin &&
            since_origin(search, (listed->time + 1) * PV_SECOND) <= search->filter->from);
}

/* Whether the later intervals of its folder all start after the window. */
static bool is_last(const struct search *search, const struct pv_listed *listed)
{
    if (listed->time == PV_UNNAMED)
        return true;
    int64_t end = listed->is_described ? listed->interval.to : listed->time * PV_SECOND;
    return end / PV_SECOND >= search->window->span.to ||
           (search->origin && search->filter->to &&
            since_origin(search, end) >= search->filter->to);
}

static void consider(struct pv_window_choice *choice, struct search *search,
                     struct pv_listed *listed)
{
    struct pv_span seconds = in_seconds(listed->interval);
    if (!overlap(seconds, search->window->span))
        return;
    if (overlap(seconds, search->window->rival)) {
        choice->shared++;
        return;
    }
    search->origin = search->origin ?: listed->interval.from;
    if (is_in_filter(search, listed->interval))
        PV_PUSH(&choice->chosen, listed);
}

static int by_start(const void *left, const void *right)
{
    const struct pv_listed *a = *(struct pv_listed *const *)left;
    const struct pv_listed *b = *(struct pv_listed *const *)right;
    return PV_COMPARE(a->interval.from, b->interval.from)
               ?: PV_COMPARE(a->samples, b->samples) ?: PV_COMPARE(a, b);
}

static void drop_copies(struct pv_window_choice *choice)
{
    size_t kept = 0;
    PV_EACH (listed, &choice->chosen) {
        const struct pv_listed *last = kept ? choice->chosen.items[kept - 1] : NULL;
        if (!last || last->interval.from != (*listed)->interval.from ||
            last->samples != (*listed)->samples)
            choice->chosen.items[kept++] = *listed;
    }
    choice->chosen.count = kept;
}

void pv_window_choose(struct pv_window_choice *choice, const struct pv_window *window,
                      const struct pv_filter *filter, struct pv_folder_listing *listing,
                      struct pv_interval_files *files)
{
    struct search search = {window, .filter = filter};
    PV_AUTO_FREE bool *has_ended = pv_alloc(listing->folder_count, sizeof(bool));
    PV_EACH (listed, &listing->all) {
        if (has_ended[listed->folder] || is_too_early(&search, listed))
            continue;
        if (pv_interval_files_describe(files, listed))
            consider(choice, &search, listed);
        else
            choice->unread++;
        has_ended[listed->folder] = is_last(&search, listed);
    }
    pv_array_sort(choice->chosen.items, choice->chosen.count, sizeof(struct pv_listed *), by_start);
    drop_copies(choice);
}

void pv_window_choice_release(struct pv_window_choice *choice)
{
    PV_ARRAY_RELEASE(&choice->chosen);
}
