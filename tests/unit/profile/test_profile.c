#include "base/alloc.h"
#include "profile/model/profile.h"
#include "unit.h"

static const char *sample_function(struct pv_profile *profile, int number)
{
    PV_AUTO_FREE char *name = pv_sprintf("f%d", number);
    struct pv_frame frame = {.name = pv_profile_add_string(profile, name)};
    pv_stack_id stack = pv_profile_add_stack(profile, 0, pv_profile_add_frame(profile, &frame));
    pv_profile_add_sample(profile, &(struct pv_sample){.stack = stack, .weight = 1});
    stack = profile->timeline.items[profile->timeline.count - 1].stack;
    return pv_profile_string(profile,
                             pv_profile_frame(profile, profile->stacks.items[stack].frame)->name);
}

UNIT_TEST(test_full_profile_counts_what_it_knows_and_marks_the_rest)
{
    PV_AUTO(pv_profile) profile;
    pv_profile_init(&profile, PV_DETAIL_TIMELINE);
    profile.size_limit = 10000;
    uint64_t marked = 0;
    for (int i = 0; i < 1000; i++)
        marked += strcmp(sample_function(&profile, i), "[profile full]") == 0;
    ck_assert_str_eq(sample_function(&profile, 1), "f1");
    ck_assert_uint_gt(marked, 900);
    ck_assert_uint_eq(profile.run.losses[PV_LOSS_PROFILE_FULL], marked);
    ck_assert_uint_eq(profile.run.samples, 1001);
    ck_assert_uint_lt(pv_intern_count(&profile.strings), 100);
    ck_assert_uint_lt(profile.stacks.count, 100);
}
