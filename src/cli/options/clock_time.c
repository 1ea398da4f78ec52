#include "cli/options/clock_time.h"

#include <ctype.h>
#include <math.h>
#include <time.h>

#include "base/alloc.h"
#include "base/cursor.h"

enum {
    MINUTE = 60,
    HOUR = 60 * MINUTE,
    DAY = 24 * HOUR,
    LAST_YEAR = 2200,
    NEAR_DAYS = 2, /* a time of day comes within so many, even where a zone has skipped a day */
};

#define OLDEST_AGE (100.0 * 365 * DAY)

/* Exactly so many digits, or with `least` fewer. */
static bool take_digits(struct pv_cursor *text, size_t least, size_t most, int *value)
{
    size_t count = 0;
    for (*value = 0; count < PV_MIN(most, text->left) && isdigit(text->next[count]); count++)
        *value = *value * 10 + (text->next[count] - '0');
    return count >= least && pv_cursor_skip(text, count);
}

/* The digits after a point, if there is one. */
static double take_fraction(struct pv_cursor *text)
{
    double fraction = 0, place = 1;
    int digit;
    if (pv_cursor_literal(text, "."))
        while (take_digits(text, 1, 1, &digit))
            fraction += digit * (place /= 10);
    return fraction;
}

static int take_unit(struct pv_cursor *text)
{
    /* A word comes before those with which it starts. */
    static const struct {
        const char *name;
        int seconds;
    } units[] = {
        {"second", 1}, {"sec", 1},        {"s", 1},       {"minute", MINUTE}, {"min", MINUTE},
        {"m", MINUTE}, {"hour", HOUR},    {"hr", HOUR},   {"h", HOUR},        {"day", DAY},
        {"d", DAY},    {"week", 7 * DAY}, {"w", 7 * DAY},
    };
    pv_cursor_skip_blanks(text);
    for (size_t i = 0; i < PV_COUNT(units); i++) {
        if (!pv_cursor_literal(text, units[i].name))
            continue;
        if (units[i].name[1])
            pv_cursor_literal(text, "s");
        return units[i].seconds;
    }
    return 0;
}

/* "90s", "1h30m", "-1.5h" or "5 minutes ago". */
static bool is_age(struct pv_cursor text, struct pv_clock_time *time)
{
    if (!pv_cursor_literal(&text, "-"))
        pv_cursor_literal_at_end(&text, " ago");
    double age = 0;
    do {
        uint64_t whole;
        if (!pv_cursor_number(&text, 10, &whole))
            return false;
        double amount = (double)whole + take_fraction(&text);
        int unit = take_unit(&text);
        age += amount * unit;
        if (!unit || age > OLDEST_AGE)
            return false;
    } while (text.left);
    *time = (struct pv_clock_time){PV_CLOCK_TIME_AGE, .seconds = llround(age)};
    return true;
}

static bool take_date(struct pv_cursor *text, struct pv_clock_time *time)
{
    time->kind = PV_CLOCK_TIME_DAYS_AGO;
    time->day = pv_cursor_literal(text, "yesterday");
    if (time->day || pv_cursor_literal(text, "today"))
        return true;
    struct pv_cursor rest = *text;
    int year, month, day;
    if (!take_digits(&rest, 4, 4, &year) || !pv_cursor_literal(&rest, "-") ||
        !take_digits(&rest, 1, 2, &month) || !pv_cursor_literal(&rest, "-") ||
        !take_digits(&rest, 1, 2, &day) || year < 1970 || year > LAST_YEAR)
        return false;
    struct tm parts = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    time->kind = PV_CLOCK_TIME_DATED;
    time->day = timegm(&parts) / DAY;
    if (parts.tm_mday != day || parts.tm_mon != month - 1)
        return false;
    *text = rest;
    return true;
}

/* "14:03", "14:03:20.5", "24:00" or "2pm". */
static bool take_time_of_day(struct pv_cursor *text, int64_t *seconds)
{
    int hour, minute = 0, second = 0;
    if (!take_digits(text, 1, 2, &hour))
        return false;
    bool has_minute = pv_cursor_literal(text, ":");
    if (has_minute && !take_digits(text, 2, 2, &minute))
        return false;
    if (has_minute && pv_cursor_literal(text, ":")) {
        if (!take_digits(text, 2, 2, &second))
            return false;
        take_fraction(text);
    }
    pv_cursor_skip_blanks(text);
    bool is_pm = pv_cursor_literal(text, "pm");
    if (is_pm || pv_cursor_literal(text, "am")) {
        if (hour < 1 || hour > 12)
            return false;
        hour = hour % 12 + 12 * is_pm;
    } else if (!has_minute) {
        return false;
    }
    *seconds = hour * HOUR + minute * MINUTE + second;
    return minute < 60 && second < 60 && *seconds <= DAY;
}

/* Nothing, "Z", "UTC", "+02", "+0200" or "+02:00". */
static bool is_zone(struct pv_cursor text, struct pv_clock_time *time)
{
    pv_cursor_skip_blanks(&text);
    time->has_zone = text.left;
    if (!text.left || pv_cursor_literal(&text, "z") || pv_cursor_literal(&text, "utc"))
        return !text.left;
    int sign = pv_cursor_literal(&text, "+") ? 1 : -pv_cursor_literal(&text, "-");
    int hours, minutes = 0;
    if (!sign || !take_digits(&text, 2, 2, &hours))
        return false;
    if ((pv_cursor_literal(&text, ":") || text.left) && !take_digits(&text, 2, 2, &minutes))
        return false;
    time->zone = (int64_t)sign * (hours * HOUR + minutes * MINUTE);
    return !text.left && hours < 24 && minutes < 60;
}

static bool is_date_or_time(struct pv_cursor text, struct pv_clock_time *time)
{
    if (!take_date(&text, time))
        *time = (struct pv_clock_time){.kind = PV_CLOCK_TIME_OF_DAY};
    else if (is_zone(text, time))
        return true;
    else if (!pv_cursor_literal(&text, "t") && !pv_cursor_literal(&text, " "))
        return false;
    pv_cursor_skip_blanks(&text);
    time->zone = 0;
    return take_time_of_day(&text, &time->seconds) && is_zone(text, time);
}

/* "@SECONDS", as `date` and `journalctl` take it. */
static bool is_epoch(struct pv_cursor text, struct pv_clock_time *time)
{
    uint64_t seconds;
    if (!pv_cursor_literal(&text, "@") || !pv_cursor_number(&text, 10, &seconds))
        return false;
    take_fraction(&text);
    *time = (struct pv_clock_time){PV_CLOCK_TIME_DATED, (int64_t)(seconds / DAY),
                                   (int64_t)(seconds % DAY), .has_zone = true};
    return !text.left && time->day < (LAST_YEAR - 1970) * INT64_C(365);
}

struct pv_error *pv_clock_time_parse(const char *text, struct pv_clock_time *time)
{
    PV_AUTO_FREE char *lower = pv_strdup(text);
    for (char *letter = lower; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    struct pv_cursor words = pv_cursor_over(lower, strlen(lower));
    pv_cursor_skip_blanks(&words);
    while (pv_cursor_literal_at_end(&words, " "))
        continue;
    struct pv_cursor rest = words;
    *time = (struct pv_clock_time){.kind = PV_CLOCK_TIME_AGE};
    if ((pv_cursor_literal(&rest, "now") && !rest.left) || is_age(words, time) ||
        is_date_or_time(words, time) || is_epoch(words, time))
        return NULL;
    return pv_error_remedy(
        pv_error_new(PV_USAGE, "expected an age, a time of day, or a date and time"),
        "such as 90s, 5m, 2h, 14:03, 'yesterday 14:03', '2030-01-31 14:03:20' or 14:03+01:00");
}

static int64_t zone_at(const struct pv_clock_time *time, int64_t moment)
{
    struct tm parts = {0};
    if (time->has_zone)
        return time->zone;
    localtime_r(&(time_t){moment}, &parts);
    return parts.tm_gmtoff;
}

/* The first and the last moment at which clocks show the time on that day. */
static void find_moments(const struct pv_clock_time *time, int64_t day, int64_t moments[2])
{
    int64_t shown = day * DAY + time->seconds;
    int64_t before = zone_at(time, shown - DAY), after = zone_at(time, shown + DAY);
    bool fits_before = zone_at(time, shown - before) == before;
    bool fits_after = zone_at(time, shown - after) == after;
    moments[0] = shown - (fits_before ? before : after);
    moments[1] = shown - (fits_after ? after : before);
    if (fits_before || fits_after)
        return;
    while (moments[1] - moments[0] > 1) {
        int64_t middle = moments[0] + (moments[1] - moments[0]) / 2;
        moments[zone_at(time, middle) != before] = middle;
    }
    moments[0] = moments[1];
}

/* Sets the last moment that is not after the limit and the first that is, where there is one. */
static void find_around(const struct pv_clock_time *time, int64_t now, int64_t limit, int64_t *last,
                        int64_t *next)
{
    if (time->kind == PV_CLOCK_TIME_AGE) {
        *last = *next = now - time->seconds;
        return;
    }
    int reach = time->kind == PV_CLOCK_TIME_OF_DAY ? NEAR_DAYS : 0;
    int64_t day = time->kind == PV_CLOCK_TIME_DATED ? time->day
                  : reach                           ? (limit + zone_at(time, limit)) / DAY
                                                    : (now + zone_at(time, now)) / DAY - time->day;
    for (int64_t near = day - reach; near <= day + reach; near++) {
        int64_t moments[2];
        find_moments(time, near, moments);
        for (int i = 0; i < 2; i++) {
            if (moments[i] <= limit)
                *last = PV_MAX(*last, moments[i]);
            else
                *next = PV_MIN(*next, moments[i]);
        }
    }
}

int64_t pv_clock_time_last(const struct pv_clock_time *time, int64_t now, int64_t limit)
{
    int64_t last = INT64_MIN, next = INT64_MAX;
    find_around(time, now, limit, &last, &next);
    return last == INT64_MIN ? next : last;
}

int64_t pv_clock_time_next(const struct pv_clock_time *time, int64_t now, int64_t limit)
{
    int64_t last = INT64_MIN, next = INT64_MAX;
    find_around(time, now, limit, &last, &next);
    return next == INT64_MAX ? last : next;
}
