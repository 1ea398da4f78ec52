#include "cli/options/windows.h"

#include "profile/view/clock_words.h"
#include "unit.h"

#define BERLIN "CET-1CEST,M3.5.0,M10.5.0/3"

static void set_zone(const char *zone)
{
    setenv("TZ", zone, 1);
    tzset();
}

static int64_t moment_of(const char *text)
{
    struct pv_clock_time time;
    ck_assert_ptr_null(pv_clock_time_parse(text, &time));
    return pv_clock_time_last(&time, 0, 0);
}

/* `until` may be NULL. */
static void assert_window(const char *now, const char *since, const char *until,
                          const char *expected)
{
    struct pv_window_ends ends = {0};
    struct pv_span window;
    ck_assert_ptr_null(pv_window_ends_add(&ends, false, since));
    ck_assert_ptr_null(pv_window_ends_add(&ends, true, until ?: "now"));
    ck_assert_ptr_null(pv_windows_one(&ends, moment_of(now), &window));
    PV_AUTO(pv_text) text = {0};
    pv_clock_words_range(window.from, window.to, &text);
    ck_assert_str_eq(pv_text_string(&text), expected);
}

UNIT_TEST(test_time_of_day_is_its_last_and_a_window_may_cross_midnight)
{
    set_zone(BERLIN);
    const char *now = "2030-01-01 00:05";
    assert_window(now, "23:50", NULL, "2029-12-31 23:50:00 to 2030-01-01 00:05:00 +01:00");
    assert_window(now, "23:50", "0:10", "2029-12-31 23:50:00 to 2030-01-01 00:10:00 +01:00");
    assert_window(now, "2pm", "2:30 PM", "2029-12-31 14:00:00 to 14:30:00 +01:00");
    assert_window(now, "22:30Z", "24:00", "2029-12-31 23:30:00 to 2030-01-01 00:00:00 +01:00");
    assert_window(now, "yesterday", "today", "2029-12-31 00:00:00 to 2030-01-01 00:00:00 +01:00");
    assert_window(now, "3d", "14:00", "2029-12-29 00:05:00 to 2029-12-31 14:00:00 +01:00");
    assert_window(now, "1.5h", "-90s", "2029-12-31 22:35:00 to 2030-01-01 00:03:30 +01:00");
    assert_window(now, "2 Minutes ago", "00:30", "2030-01-01 00:03:00 to 00:30:00 +01:00");
}

UNIT_TEST(test_time_that_comes_twice_is_the_last_that_has_passed)
{
    set_zone(BERLIN);
    assert_window("2030-10-27 02:45+02", "02:30", NULL, "2030-10-27 02:30:00 to 02:45:00 +02:00");
    assert_window("2030-10-27 02:45+01", "02:30", NULL, "2030-10-27 02:30:00 to 02:45:00 +01:00");
    assert_window("2030-10-27 02:15+01", "02:30", NULL,
                  "2030-10-27 02:30:00 +02:00 to 02:15:00 +01:00");
    assert_window("2030-10-27 12:00", "1d", NULL,
                  "2030-10-26 13:00:00 +02:00 to 2030-10-27 12:00:00 +01:00");
}

UNIT_TEST(test_time_that_clocks_skip_is_the_moment_at_which_they_do)
{
    set_zone(BERLIN);
    assert_window("2030-03-31 12:00", "02:30", "03:10", "2030-03-31 03:00:00 to 03:10:00 +02:00");
    set_zone("<-04>4<-03>,M9.1.6/24,M4.1.6/24");
    assert_window("2030-09-08 12:00", "today", NULL, "2030-09-08 01:00:00 to 12:00:00 -03:00");
}

UNIT_TEST(test_printed_moment_is_read_back_in_any_zone)
{
    static const char *const zones[] = {BERLIN, "UTC0", "NST3:30NDT,M3.2.0,M11.1.0", "<+14>-14"};
    unsigned seed = 1;
    for (size_t i = 0; i < 2000; i++) {
        int64_t moment = INT64_C(1000000000) + rand_r(&seed);
        PV_AUTO(pv_text) text = {0};
        set_zone(zones[i % PV_COUNT(zones)]);
        pv_clock_words_moment(moment, &text);
        set_zone(zones[(size_t)rand_r(&seed) % PV_COUNT(zones)]);
        ck_assert_int_eq(moment_of(pv_text_string(&text)), moment);
    }
}

UNIT_TEST(test_what_is_no_time_is_refused)
{
    static const char *const texts[] = {
        "",
        "60",
        "5ms",
        "m",
        "1e3s",
        "24:01",
        "14:60",
        "14:3",
        "13pm",
        "2030-02-30",
        "2030-13-01",
        "31/01/2030",
        "14:03 CET",
        "14:03+25",
        "9999999999d",
        "@",
        "@99999999999999",
        "nowhere",
    };
    for (size_t i = 0; i < PV_COUNT(texts); i++) {
        PV_AUTO_PTR(pv_error) error = pv_clock_time_parse(texts[i], &(struct pv_clock_time){0});
        ck_assert_msg(error, "'%s' was accepted", texts[i]);
    }
}

UNIT_TEST(test_any_mix_of_pieces_is_refused_or_is_a_moment)
{
    static const char *const pieces[] = {
        "2030-10-27",           "02:30", ":59", "T",   " ", "+02",  "-", "Z",     "pm",   "9",
        "99999999999999999999", ".5",    "h",   "min", "s", " ago", "@", "today", "\xff",
    };
    set_zone(BERLIN);
    const int64_t now = moment_of("2030-10-27 12:00"), centuries = INT64_C(200) * 365 * 86400;
    unsigned seed = 1, accepted = 0;
    for (int i = 0; i < 20000; i++) {
        PV_AUTO(pv_text) text = {0};
        for (int left = 1 + rand_r(&seed) % 5; left; left--)
            pv_text_add(&text, pieces[(size_t)rand_r(&seed) % PV_COUNT(pieces)]);
        struct pv_clock_time time;
        PV_AUTO_PTR(pv_error) error = pv_clock_time_parse(pv_text_string(&text), &time);
        if (error)
            continue;
        int64_t last = pv_clock_time_last(&time, now, now);
        ck_assert(llabs(last - now) < centuries && last <= pv_clock_time_next(&time, now, now));
        accepted++;
    }
    ck_assert_uint_gt(accepted, 100);
}
