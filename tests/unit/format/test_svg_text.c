#include "base/scope.h"
#include "format/flamegraph/svg_text.h"
#include "unit.h"

static void assert_fit(const char *name, const char *mark, const char *place, size_t columns,
                       const char *expected)
{
    PV_AUTO_FREE char *written = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&written, &size);
    pv_svg_text_put_caption(out, name, mark, place, columns);
    fclose(out);
    ck_assert_str_eq(written, expected);
}

UNIT_TEST(test_place_gives_way_before_the_name)
{
    assert_fit("work", "", " (app.py:3)", 15, "work<tspan> (app.py:3)</tspan>");
    assert_fit("work", "", " (shop/app.py:1234)", 18, "work<tspan> (shop/a…1234)</tspan>");
    assert_fit("work", "", " (app.py:3)", 14, "work");
    assert_fit("work", "", " (app.py:3)", 3, "wo…");
    assert_fit("work", "", " (app.py:3)", 2, "");
}

UNIT_TEST(test_long_name_keeps_its_end)
{
    assert_fit("ThreadPoolExecutor-0_1", "", "", 16, "ThreadPoo…or-0_1");
}

UNIT_TEST(test_mark_is_whole_or_absent)
{
    assert_fit("f", " +120 ms", " (a.py)", 16, "f<tspan> +120 ms (a.py)</tspan>");
    assert_fit("f", " +120 ms", " (a.py)", 15, "f<tspan> +120 ms</tspan>");
    assert_fit("f", " +120 ms", " (a.py)", 8, "f");
}

UNIT_TEST(test_cut_splits_no_character_and_no_entity)
{
    assert_fit("蛇蛇蛇", "", "", 5, "蛇蛇…");
    assert_fit("蛇蛇蛇蛇龍", "", "", 8, "蛇蛇…龍");
    assert_fit("é<éé", "", "", 3, "é&#60;…");
}
