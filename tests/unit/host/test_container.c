#include "host/container.h"

#include "unit.h"

#define HALF "0123456789abcdef0123456789abcdef"
#define OTHER_HALF "fedcba9876543210fedcba9876543210"

static void assert_id(const char *cgroups, const char *expected)
{
    struct pv_container_id id = pv_container_parse_id(pv_cursor_over(cgroups, strlen(cgroups)));
    ck_assert_str_eq(id.text, expected);
}

UNIT_TEST(test_id_is_found_however_the_runtime_wraps_it)
{
    assert_id("0::/system.slice/docker-" HALF HALF ".scope\n", HALF HALF);
    assert_id("4:cpu:/kubepods/pod12345678-9abc-def0-1234-56789abcdef0/" HALF HALF "\n0::/\n",
              HALF HALF);
    assert_id("0::/docker/" HALF HALF, HALF HALF);
}

UNIT_TEST(test_innermost_container_is_named)
{
    assert_id("0::/docker/" HALF HALF "/docker/" HALF OTHER_HALF "\n", HALF OTHER_HALF);
}

UNIT_TEST(test_run_of_another_length_is_no_id)
{
    assert_id("0::/a/" HALF "/" HALF HALF "0\n", "");
    assert_id("", "");
}
