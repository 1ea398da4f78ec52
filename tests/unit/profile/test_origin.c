#include "profile/example.h"
#include "profile/view/origin.h"
#include "unit.h"

static enum pv_origin origin_of(const char *file)
{
    PV_AUTO(pv_profile) profile = {0};
    example_init(&profile);
    struct pv_frame frame = {.file = pv_profile_add_string(&profile, file)};
    return pv_origin_of(&profile, &frame);
}

UNIT_TEST(test_path_tells_whose_python_code_it_is)
{
    ck_assert_int_eq(origin_of("/srv/lib/pythonic/app.py"), PV_ORIGIN_PROGRAM);
    ck_assert_int_eq(origin_of("<string>"), PV_ORIGIN_PROGRAM);
    ck_assert_int_eq(origin_of("/v/lib/python3.9/site-packages/a.py"), PV_ORIGIN_PACKAGE);
    ck_assert_int_eq(origin_of("/usr/lib/python3/dist-packages/a.py"), PV_ORIGIN_PACKAGE);
    ck_assert_int_eq(origin_of("/usr/lib/python3.13t/json/a.py"), PV_ORIGIN_STANDARD_LIBRARY);
    ck_assert_int_eq(origin_of("<frozen runpy>"), PV_ORIGIN_STANDARD_LIBRARY);
}
