#include "base/text.h"
#include "unit.h"

static void check_escape(const char *input, enum pv_escape style, const char *expected)
{
    PV_AUTO(pv_text) text = {0};
    pv_text_add_escaped(&text, input, style);
    ck_assert_str_eq(pv_text_string(&text), expected);
}

UNIT_TEST(test_characters_of_any_script_pass_unchanged)
{
    for (enum pv_escape style = PV_ESCAPE_NOTHING; style <= PV_ESCAPE_JSON; style++)
        check_escape("é蛇🐍", style, "é蛇🐍");
}

UNIT_TEST(test_bytes_that_are_no_character_are_spelled_out)
{
    check_escape("a\xff", PV_ESCAPE_NOTHING, "a\\xff");
    check_escape("\xc0\xaf", PV_ESCAPE_NOTHING, "\\xc0\\xaf");
    check_escape("\xed\xa0\x80", PV_ESCAPE_NOTHING, "\\xed\\xa0\\x80");
    check_escape("\xe8\x9b", PV_ESCAPE_NOTHING, "\\xe8\\x9b");
    check_escape("\xff", PV_ESCAPE_JSON, "\\\\xff");
}

UNIT_TEST(test_each_style_disarms_its_own_syntax)
{
    check_escape("\x1b[2J\n;\xc2\x9b", PV_ESCAPE_TERMINAL, "\\x1b[2J\\x0a;\\x9b");
    check_escape("a;b\n", PV_ESCAPE_COLLAPSED, "a\\x3bb\\x0a");
    check_escape("<a&\"\x01", PV_ESCAPE_XML, "&#60;a&#38;&#34;\\x01");
    check_escape("</s>\"\\\n", PV_ESCAPE_JSON, "\\u003c/s\\u003e\\\"\\\\\\u000a");
}

UNIT_TEST(test_code_points_become_utf8_or_their_number)
{
    PV_AUTO(pv_text) text = {0};
    const uint32_t code_points[] = {'a', 0xe9, 0x86c7, 0x1f40d, 0, 0xdc80, 0x110000};
    for (size_t i = 0; i < PV_COUNT(code_points); i++)
        pv_text_add_code_point(&text, code_points[i]);
    ck_assert_str_eq(pv_text_string(&text), "aé蛇🐍\\x00\\udc80\\U00110000");
}
