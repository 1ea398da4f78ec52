#include <zlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "format/io/input.h"
#include "format/memory_file.h"
#include "profile/example.h"
#include "unit.h"

enum {
    MIB = 1 << 20
};

static void add_gzipped(struct pv_text *packed, const char *bytes, size_t size)
{
    z_stream gzip = {.next_in = (Bytef *)bytes, .avail_in = (uInt)size};
    ck_assert_int_eq(deflateInit2(&gzip, 6, Z_DEFLATED, 16 + MAX_WBITS, 8, 0), Z_OK);
    gzip.avail_out = (uInt)deflateBound(&gzip, size);
    PV_AUTO_FREE char *room = pv_alloc(gzip.avail_out, 1);
    gzip.next_out = (Bytef *)room;
    ck_assert_int_eq(deflate(&gzip, Z_FINISH), Z_STREAM_END);
    pv_text_add_bytes(packed, room, gzip.total_out);
    deflateEnd(&gzip);
}

static struct pv_input *input_of(const void *bytes, size_t size)
{
    PV_AUTO(memory_file) file = memory_file_of(bytes, size);
    struct pv_input *input = NULL;
    ck_assert_ptr_null(pv_input_open(file.path, &input));
    return input;
}

static void assert_failure(struct pv_input *input, const char *cause)
{
    PV_AUTO_PTR(pv_error) error = pv_input_failure(input);
    ck_assert_ptr_nonnull(error);
    assert_contains(error->message, cause);
}

UNIT_TEST(test_lines_are_the_same_plain_and_in_several_gzip_members)
{
    PV_AUTO(pv_text) plain = {0};
    for (int i = 1; i <= 50000; i++)
        pv_text_printf(&plain, i == 1 ? "%d" : "\n%d", i);
    PV_AUTO(pv_text) packed = {0};
    add_gzipped(&packed, plain.bytes.items, 1001);
    add_gzipped(&packed, "", 0);
    add_gzipped(&packed, plain.bytes.items + 1001, plain.bytes.count - 1001);
    const struct pv_text *forms[] = {&plain, &packed};
    for (size_t i = 0; i < PV_COUNT(forms); i++) {
        PV_AUTO_PTR(pv_input) input = input_of(forms[i]->bytes.items, forms[i]->bytes.count);
        uint64_t right = 0, number;
        for (struct pv_cursor line; pv_input_read_line(input, &line);)
            right += pv_cursor_number(&line, 10, &number) && number == pv_input_line_number(input);
        ck_assert_uint_eq(right, 50000);
        ck_assert_ptr_null(pv_input_failure(input));
    }
}

UNIT_TEST(test_gzip_that_is_cut_short_or_damaged_is_a_failure)
{
    PV_AUTO(pv_text) packed = {0};
    add_gzipped(&packed, "main;work 1\n", 12);
    for (size_t size = 2; size < packed.bytes.count; size++) {
        PV_AUTO_PTR(pv_input) input = input_of(packed.bytes.items, size);
        pv_input_read_rest(input, MIB);
        assert_failure(input, "cut short");
    }
    packed.bytes.items[packed.bytes.count - 5] ^= 1;
    PV_AUTO_PTR(pv_input) input = input_of(packed.bytes.items, packed.bytes.count);
    pv_input_read_rest(input, MIB);
    assert_failure(input, "damaged");
}

UNIT_TEST(test_gzip_bomb_meets_a_limit_however_it_is_read)
{
    PV_AUTO_FREE char *zeros = pv_alloc(MIB, 1);
    PV_AUTO(pv_text) member = {0};
    add_gzipped(&member, zeros, MIB);
    PV_AUTO(pv_text) bomb = {0};
    for (int i = 0; i < 1000; i++)
        pv_text_add_bytes(&bomb, member.bytes.items, member.bytes.count);

    PV_AUTO_PTR(pv_input) by_line = input_of(bomb.bytes.items, bomb.bytes.count);
    ck_assert(!pv_input_read_line(by_line, &(struct pv_cursor){0}));
    assert_failure(by_line, "line 1: longer than the limit of 16 MiB");
    PV_AUTO_PTR(pv_input) whole = input_of(bomb.bytes.items, bomb.bytes.count);
    ck_assert_uint_eq(pv_input_read_rest(whole, MIB).left, 0);
    assert_failure(whole, "limit of 1 MiB");
    PV_AUTO_PTR(pv_input) in_pieces = input_of(bomb.bytes.items, bomb.bytes.count);
    int pieces = 0;
    while (pv_input_read(in_pieces, MIB).left == MIB)
        pieces++;
    ck_assert_int_eq(pieces, 256);
    assert_failure(in_pieces, "expands");
}
