#include "format/complete_example.h"
#include "format/load.h"
#include "format/memory_file.h"
#include "profile/example.h"
#include "profile/model/values.h"
#include "unit.h"

static void load_both(const struct pv_profile *first, const struct pv_profile *second,
                      const struct pv_filter *filter, struct pv_profile *result)
{
    PV_AUTO(memory_file) one = memory_file_of_profile(first);
    PV_AUTO(memory_file) other = memory_file_of_profile(second);
    pv_profile_init(result, PV_DETAIL_TIMELINE);
    ck_assert_ptr_null(pv_load((char *[]){one.path, other.path, NULL}, filter, result));
}

static void assert_has_string(struct pv_profile *profile, const char *string, bool expected)
{
    uint32_t count = pv_intern_count(&profile->strings);
    ck_assert_msg((pv_profile_add_string(profile, string) < count) == expected, "'%s'", string);
}

UNIT_TEST(test_merging_keeps_every_string_and_joins_what_is_alike)
{
    PV_AUTO(pv_profile) part = {0};
    complete_example_init(&part, PV_DETAIL_TIMELINE);
    PV_AUTO(pv_profile) whole = {0};
    load_both(&part, &part, NULL, &whole);
    for (pv_string_id id = 0; id < pv_intern_count(&part.strings); id++)
        assert_has_string(&whole, pv_profile_string(&part, id), true);
    ck_assert_uint_eq(whole.threads.count, 2);
    ck_assert_uint_eq(whole.processes.items[1].parent, 0);
    ck_assert_uint_eq(whole.totals.count, part.totals.count);
    ck_assert_uint_eq(pv_values_of_total(&whole, whole.totals.items, PV_FIRST_STORED_VALUE),
                      2 * pv_values_of_total(&part, part.totals.items, PV_FIRST_STORED_VALUE));
    ck_assert_uint_eq(whole.sources.count, 1);
    ck_assert_int_eq(whole.run.started, part.run.started);
    ck_assert_int_eq(whole.timeline.items[65].time, part.run.duration);
    ck_assert_int_eq(whole.resident.items[3].time, part.run.duration);
}

UNIT_TEST(test_merging_drops_what_holds_for_only_one_input)
{
    PV_AUTO(pv_profile) first = {0};
    complete_example_init(&first, PV_DETAIL_TIMELINE);
    PV_AUTO(pv_profile) second = {0};
    complete_example_init(&second, PV_DETAIL_THREADS);
    second.run.host = second.sources.items[0].text = pv_profile_add_string(&second, "other");
    PV_AUTO(pv_profile) whole = {0};
    load_both(&first, &second, NULL, &whole);
    ck_assert_uint_eq(whole.run.samples, 128);
    ck_assert_uint_eq(whole.timeline.count + whole.bins.cells.count, 0);
    ck_assert_uint_eq(whole.sources.count, 0);
    ck_assert_uint_eq(whole.run.host, 0);
    ck_assert_str_eq(pv_profile_string(&whole, whole.run.service), "checkout-service");
}

UNIT_TEST(test_filtered_profile_holds_nothing_of_what_was_left_out)
{
    PV_AUTO(pv_profile) part = {0};
    complete_example_init(&part, PV_DETAIL_TIMELINE);
    PV_AUTO(pv_profile) whole = {0};
    struct pv_filter filter = {.processes = {{"web-1"}, 1}, .ignore = {{"shop.py"}, 1}};
    load_both(&part, &part, &filter, &whole);
    ck_assert_uint_gt(whole.run.samples, 0);
    ck_assert_uint_eq(whole.processes.count, 1);
    ck_assert_uint_eq(whole.sources.count, 0);
    assert_has_string(&whole, "checkout", false);
}

UNIT_TEST(test_time_range_starts_with_the_resident_size_that_held_then)
{
    PV_AUTO(pv_profile) part = {0};
    complete_example_init(&part, PV_DETAIL_TIMELINE);
    PV_AUTO(pv_profile) whole = {0};
    load_both(&part, &part, &(struct pv_filter){.from = 6 * PV_SECOND}, &whole);
    ck_assert_int_eq(whole.run.started, part.run.started + 2 * PV_SECOND);
    ck_assert_uint_eq(whole.resident.count, 2);
    ck_assert_int_eq(whole.resident.items[1].time, 0);
    ck_assert_uint_eq(whole.resident.items[1].bytes, UINT64_C(1) << 40);
}
