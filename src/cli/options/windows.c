#include "cli/options/windows.h"

#include "profile/view/clock_words.h"

struct asked {
    struct pv_clock_time since, until;
};

struct pv_error *pv_window_ends_add(struct pv_window_ends *ends, bool is_until, const char *text)
{
    if (ends->count == PV_COUNT(ends->items))
        return pv_error_new(PV_USAGE, "expected at most two windows");
    ends->items[ends->count].is_until = is_until;
    return pv_clock_time_parse(text, &ends->items[ends->count++].time);
}

/* Fails if there are more windows than `most`. */
static struct pv_error *group(const struct pv_window_ends *ends, bool is_in_order, size_t most,
                              struct asked asked[2])
{
    asked[0] = asked[1] = (struct asked){0};
    size_t current = 0;
    for (const struct pv_window_end *end = ends->items; end < ends->items + ends->count; end++) {
        bool has_since = asked[current].since.kind, has_until = asked[current].until.kind;
        current += end->is_until ? has_until : has_since || (is_in_order && has_until);
        if (current == most)
            return pv_error_new(PV_USAGE, "give --since and --until %s each",
                                most == 1 ? "once" : "at most twice");
        *(end->is_until ? &asked[current].until : &asked[current].since) = end->time;
    }
    return NULL;
}

static bool is_asked(const struct asked *asked)
{
    return asked->since.kind || asked->until.kind;
}

static bool has_date(const struct pv_clock_time *time)
{
    return time->kind == PV_CLOCK_TIME_DATED || time->kind == PV_CLOCK_TIME_DAYS_AGO;
}

/* It starts at `limit` at the latest, if the times leave a choice. */
static struct pv_span place(const struct asked *asked, int64_t now, int64_t limit)
{
    struct pv_span window = {INT64_MIN, INT64_MAX};
    if (asked->until.kind)
        window.to = pv_clock_time_last(&asked->until, now, limit + 1);
    if (!asked->since.kind)
        return window;
    /* Of a date's time that comes twice, the first leaves nothing out. */
    window.from =
        has_date(&asked->since)
            ? pv_clock_time_next(&asked->since, now, INT64_MIN)
            : pv_clock_time_last(&asked->since, now,
                                 has_date(&asked->until) ? PV_MIN(window.to - 1, limit) : limit);
    if (asked->until.kind && (asked->since.kind != PV_CLOCK_TIME_AGE || window.to <= window.from))
        window.to = pv_clock_time_next(&asked->until, now, window.from);
    return window;
}

static struct pv_error *check_order(struct pv_span window)
{
    if (window.from < window.to)
        return NULL;
    PV_AUTO(pv_text) range = {0};
    pv_clock_words_range(window.from, window.to, &range);
    return pv_error_remedy(
        pv_error_new(PV_USAGE, "--since is not before --until: %s", pv_text_string(&range)),
        "an age counts back from now, as in '--since 10m --until 5m', and a date is its midnight");
}

struct pv_error *pv_windows_one(const struct pv_window_ends *ends, int64_t now,
                                struct pv_span *window)
{
    struct asked asked[2];
    PV_TRY(group(ends, false, 1, asked));
    *window = place(asked, now, now);
    return check_order(*window);
}

struct pv_error *pv_windows_each(const struct pv_window_ends *ends, int64_t now,
                                 struct pv_span windows[2])
{
    struct asked asked[2];
    PV_TRY(group(ends, false, 2, asked));
    windows[0] = place(&asked[0], now, now);
    windows[1] = place(&asked[is_asked(&asked[1])], now, now);
    return check_order(windows[0]) ?: check_order(windows[1]);
}

static struct pv_error *precede(struct pv_span later, int64_t now, struct pv_span *earlier)
{
    if (later.from == INT64_MIN)
        return pv_error_remedy(
            pv_error_new(PV_USAGE, "give --since, to compare two windows of one folder"),
            "'--since 14:00' compares the time since then with as much before it");
    int64_t length = PV_MAX(PV_MIN(later.to, now) - later.from, 1);
    *earlier = (struct pv_span){later.from - length, later.from};
    return NULL;
}

struct pv_error *pv_windows_pair(const struct pv_window_ends *ends, int64_t now,
                                 struct pv_span windows[2])
{
    struct asked asked[2];
    PV_TRY(group(ends, true, 2, asked));
    struct pv_span *earlier = &windows[0], *later = &windows[1];
    *later = place(&asked[is_asked(&asked[1])], now, now);
    PV_TRY(check_order(*later));
    if (!is_asked(&asked[1]))
        return precede(*later, now, earlier);
    *earlier = place(&asked[0], now, (asked[1].since.kind ? later->from : later->to) - 1);
    if (earlier->to == INT64_MAX)
        earlier->to = later->from;
    if (later->from == INT64_MIN)
        later->from = earlier->to;
    bool are_apart = earlier->to <= later->from || later->to <= earlier->from;
    if (are_apart && earlier->from < earlier->to && later->from < later->to)
        return NULL;
    return pv_error_remedy(pv_error_new(PV_USAGE, "the two windows overlap, or one is empty"),
                           "give the earlier first, as in '--since 13:00 --until 13:30 --since "
                           "14:00 --until 14:30'");
}
