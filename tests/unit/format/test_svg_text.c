#include "base/scope.h"
#include "format/flamegraph/svg_text.h"
#include "unit.h"

static void assert_fit(const char *text, size_t strong_size, size_t columns, const char *expected)
{
    PV_AUTO_FREE char *written = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&written, &size);
    pv_svg_text_put(out, text, strong_size, columns);
    fclose(out);
    ck_assert_str_eq(written, expected);
}

UNIT_TEST(test_place_gives_way_before_the_name)
{
    assert_fit("work (app.py:3)", 4, 15, "work<tspan> (app.py:3)</tspan>");
    assert_fit("work (app.py:3)", 4, 11, "work<tspan> (app.…</tspan>");
    assert_fit("work (app.py:3)", 4, 10, "work");
    assert_fit("work (app.py:3)", 4, 3, "wo…");
    assert_fit("work (app.py:3)", 4, 2, "");
}

UNIT_TEST(test_cut_splits_no_character_and_no_entity)
{
    assert_fit("蛇蛇蛇", 9, 5, "蛇蛇…");
    assert_fit("é<éé", 7, 3, "é&#60;…");
}
