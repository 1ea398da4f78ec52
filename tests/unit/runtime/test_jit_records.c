#include "base/text.h"
#include "runtime/jit/record.h"
#include "unit.h"

static struct pv_jit_record parse_line(const char *text)
{
    return pv_perf_map_parse(pv_cursor_over(text, strlen(text)), false);
}

static void assert_code(struct pv_jit_record record, uint64_t start, uint64_t size,
                        const char *name)
{
    ck_assert_int_eq(record.kind, PV_JIT_RECORD_CODE);
    ck_assert_uint_eq(record.start, start);
    ck_assert_uint_eq(record.size, size);
    ck_assert_uint_eq(record.name.left, strlen(name));
    ck_assert_mem_eq(record.name.next, name, strlen(name));
}

UNIT_TEST(test_a_perf_map_is_read_in_each_spelling)
{
    static const char *const lines[] = {
        "7fa0 1c a b\n",
        "0x0000000000007fa0 0x000000000000001c a b\n",
        " 7FA0\t1C  a b \r\n",
    };
    for (size_t i = 0; i < PV_COUNT(lines); i++) {
        assert_code(parse_line(lines[i]), 0x7fa0, 0x1c, "a b");
        ck_assert_uint_eq(parse_line(lines[i]).length, strlen(lines[i]));
    }
}

UNIT_TEST(test_a_malformed_line_is_passed_over)
{
    static const char *const lines[] = {
        "\n",         "10 20\n",
        "10 20 \n",   "10 0 f\n",
        "10 20f()\n", "fffffffffffffff0 20 f\n",
        "-10 20 f\n", "a head\n",
        "1,2,f\n",    "10000000000000000 1 f\n",
    };
    for (size_t i = 0; i < PV_COUNT(lines); i++) {
        ck_assert_int_eq(parse_line(lines[i]).kind, PV_JIT_RECORD_OTHER);
        ck_assert_uint_eq(parse_line(lines[i]).length, strlen(lines[i]));
    }
}

UNIT_TEST(test_a_line_is_awaited_until_it_ends_or_is_too_long)
{
    ck_assert_int_eq(parse_line("").kind, PV_JIT_RECORD_PARTIAL);
    ck_assert_int_eq(parse_line("10 20 half_a_na").kind, PV_JIT_RECORD_PARTIAL);
    PV_AUTO(pv_text) line = {0};
    pv_text_printf(&line, "10 20 %0*d\n", 2 * PV_JIT_RECORD_LIMIT, 0);
    struct pv_jit_record record = parse_line(pv_text_string(&line));
    ck_assert_int_eq(record.kind, PV_JIT_RECORD_CODE);
    ck_assert_uint_eq(record.length, PV_JIT_RECORD_LIMIT);
    ck_assert(record.goes_on);
}

#define PARSE_WORDS(words, size, is_first) pv_jitdump_parse(pv_cursor_over(words, size), is_first)

UNIT_TEST(test_a_jitdump_starts_with_its_signature_and_version)
{
    uint32_t head[10] = {0x4a695444, 1, 48};
    ck_assert_uint_eq(PARSE_WORDS(head, sizeof(head), true).length, 48);
    ck_assert_int_eq(PARSE_WORDS(head, sizeof(head) - 1, true).kind, PV_JIT_RECORD_PARTIAL);
    for (int field = 0; field < 3; field++) {
        uint32_t good = head[field];
        head[field] = 2;
        ck_assert_int_eq(PARSE_WORDS(head, sizeof(head), true).kind, PV_JIT_RECORD_DAMAGED);
        head[field] = good;
    }
}

UNIT_TEST(test_a_jitdump_gives_loads_and_moves)
{
    uint64_t load[8] = {UINT64_C(64) << 32, [4] = 0x7000, 0x30, [7] = 'f'};
    assert_code(PARSE_WORDS(load, sizeof(load), false), 0x7000, 0x30, "f");
    for (size_t size = 0; size < sizeof(load); size++)
        ck_assert_int_eq(PARSE_WORDS(load, size, false).kind, PV_JIT_RECORD_PARTIAL);

    uint64_t move[8] = {UINT64_C(64) << 32 | 1, [4] = 0x7000, 0x9000, 0x30};
    struct pv_jit_record record = PARSE_WORDS(move, sizeof(move), false);
    ck_assert_int_eq(record.kind, PV_JIT_RECORD_MOVE);
    ck_assert(record.moved_from == 0x7000 && record.start == 0x9000 && record.size == 0x30);

    move[0]++;
    ck_assert_int_eq(PARSE_WORDS(move, sizeof(move), false).kind, PV_JIT_RECORD_OTHER);
    move[0] = 0;
    ck_assert_int_eq(PARSE_WORDS(move, sizeof(move), false).kind, PV_JIT_RECORD_DAMAGED);
}
