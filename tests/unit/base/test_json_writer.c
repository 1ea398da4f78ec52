#include <jansson.h>
#include <math.h>
#include <string.h>

#include "base/json_writer.h"
#include "unit.h"

static void put_example(struct pv_json_writer *json)
{
    pv_json_begin_object(json, NULL);
    pv_json_begin_array(json, "numbers");
    pv_json_put_int(json, NULL, INT64_MIN);
    pv_json_put_uint(json, NULL, UINT64_MAX);
    pv_json_put_uint(json, NULL, 0);
    pv_json_put_real(json, NULL, 0.25, 3);
    pv_json_put_real(json, NULL, NAN, -1);
    pv_json_end_array(json);
    pv_json_begin_object(json, "empty");
    pv_json_end_object(json);
    pv_json_put_string_or_null(json, "none", "");
    pv_json_end_object(json);
}

UNIT_TEST(test_json_is_compact_or_wrapped_to_a_depth)
{
    PV_AUTO(pv_json_writer) json = {0};
    put_example(&json);
    ck_assert_str_eq(pv_text_string(&json.text),
                     "{\"numbers\":[-9223372036854775808,18446744073709551615,0,0.250,null],"
                     "\"empty\":{},\"none\":null}");

    pv_json_restart(&json);
    json.wrap_depth = 1;
    json.is_pretty = true;
    put_example(&json);
    ck_assert_str_eq(pv_text_string(&json.text),
                     "{\n  \"numbers\": [-9223372036854775808, 18446744073709551615, 0, 0.250, "
                     "null],\n  \"empty\": {},\n  \"none\": null\n}");
}

UNIT_TEST(test_json_with_any_byte_in_keys_and_strings_is_valid_and_holds_no_markup)
{
    PV_AUTO_FREE char *text = NULL;
    size_t size = 0;
    PV_AUTO(pv_json_writer) writer = {.out = open_memstream(&text, &size)};
    struct pv_json_writer *json = &writer;
    pv_json_begin_array(json, NULL);
    /* Enough of them for several flushes. */
    for (int i = 0; i < 255 * 40; i++) {
        const char string[] = {'a', (char)(1 + i % 255), 'z', 0};
        pv_json_begin_object(json, NULL);
        pv_json_put_string(json, string, string);
        pv_json_end_object(json);
    }
    pv_json_end_array(json);
    fclose(writer.out);
    ck_assert_ptr_null(strpbrk(text, "<>&'"));
    json_auto_t *array = json_loads(text, 0, NULL);
    ck_assert_uint_eq(json_array_size(array), 255 * 40UL);
    for (int byte = 1; byte < 0x80; byte++) {
        const char string[] = {'a', (char)byte, 'z', 0};
        ck_assert_str_eq(
            json_string_value(json_object_get(json_array_get(array, byte - 1), string)), string);
    }
}
