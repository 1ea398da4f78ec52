#include "host/kernel.h"

#include "base/alloc.h"
#include "unit.h"

static void assert_version(const char *release, const char *version, const char *expected)
{
    struct pv_kernel_version found = pv_kernel_parse_version(release, version);
    PV_AUTO_FREE char *text = pv_sprintf("%u.%u.%u", found.major, found.minor, found.patch);
    ck_assert_str_eq(text, expected);
}

UNIT_TEST(test_version_is_the_start_of_the_release)
{
    assert_version("6.3.9-arch1-1", "#1 SMP PREEMPT_DYNAMIC", "6.3.9");
    assert_version("4.18.0-513.5.1.el8_9.x86_64", "#1 SMP", "4.18.0");
    assert_version("6.4-rc1", "#1", "6.4.0");
    assert_version("", "", "0.0.0");
}

UNIT_TEST(test_debian_patch_level_comes_from_the_package_version)
{
    assert_version("6.1.0-18-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.76-1 (2024-02-01)",
                   "6.1.76");
    assert_version("6.1.0-rpi7-rpi-v8", "#1 SMP PREEMPT Debian 1:6.1.63-1+rpt1", "6.1.63");
    assert_version("6.1.20-custom", "#1 SMP Debian 12.2.0", "6.1.20");
}

UNIT_TEST(test_missing_setting_gives_the_default)
{
    ck_assert_int_eq(pv_kernel_setting("no_such_setting", -7), -7);
    ck_assert_int_eq(pv_kernel_setting("ostype", -7), -7);
    ck_assert_int_gt(pv_kernel_setting("pid_max", 0), 300);
}
