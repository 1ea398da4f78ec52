#include "base/alloc.h"
#include "resolve/resolver.h"
#include "unit.h"

static const char *add(struct pv_profile *profile, const char *name)
{
    return pv_profile_string(profile, pv_profile_add_string(profile, name));
}

UNIT_TEST(test_endless_names_fill_an_interval_but_leave_room_for_the_host_s)
{
    PV_AUTO(pv_profile) profile;
    pv_profile_init(&profile, PV_DETAIL_STACKS);
    struct pv_resolver resolver;
    struct pv_tagger tagger = {0};
    pv_resolver_init(&resolver, &profile, &(struct pv_resolver_options){.tagger = &tagger});
    const int megabytes = 64;
    for (int i = 0; i < megabytes; i++) {
        PV_AUTO_FREE char *name = pv_sprintf("%*d", 1 << 20, i);
        ck_assert_uint_eq(strlen(add(&profile, name)), 1 << 20);
    }
    ck_assert_str_eq(add(&profile, "one more"), "[profile full]");
    pv_resolver_release(&resolver);
    ck_assert_str_eq(add(&profile, "host"), "host");
}
