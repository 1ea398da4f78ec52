#include "format/format.h"
#include "unit.h"

static const char *name_for(const char *path)
{
    const struct pv_format *format = pv_format_for_path(path);
    return format ? format->name : "none";
}

UNIT_TEST(test_format_is_found_by_name_in_any_case)
{
    ck_assert_str_eq(pv_format_named("FlameGraph")->name, "flamegraph");
    ck_assert_ptr_null(pv_format_named("flame"));
}

UNIT_TEST(test_longest_extension_chooses_the_format)
{
    ck_assert_str_eq(name_for("a.b/run.1.JSON"), "speedscope");
    ck_assert_str_eq(name_for("run.Trace.json"), "chrometrace");
    ck_assert_str_eq(name_for("run.svg/profile"), "none");
    ck_assert_str_eq(name_for("-"), "none");
}

UNIT_TEST(test_no_two_formats_share_an_extension)
{
    for (size_t i = 0; i < pv_format_count; i++)
        for (const char *const *extension = pv_formats[i].extensions; *extension; extension++)
            ck_assert_str_eq(name_for(*extension), pv_formats[i].name);
}
