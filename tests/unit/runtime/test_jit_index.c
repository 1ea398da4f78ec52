#include <stdio.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "runtime/jit/index.h"
#include "unit.h"

static const struct pv_jit_format perf_map = {pv_perf_map_parse, .has_lines = true};
static const struct pv_jit_format jitdump = {pv_jitdump_parse, .has_moves = true};
static const struct pv_jit_update_options ample = {.range_limit = SIZE_MAX,
                                                   .cpu_time = 100 * PV_SECOND};

/* Returns a descriptor for writing, which the index owns. */
static int open_empty(struct pv_jit_index *index, const struct pv_jit_format *format)
{
    struct pv_file file = {.is_open = true, .fd = memfd_create("map", 0)};
    pv_jit_index_open(index, format, &file, "map");
    return index->file.fd;
}

static void empty(int fd)
{
    ck_assert(ftruncate(fd, 0) == 0 && lseek(fd, 0, SEEK_SET) == 0);
}

static void assert_name(const struct pv_jit_index *index, pv_address address, const char *wanted)
{
    PV_AUTO(pv_text) name = {0};
    ck_assert_int_eq(pv_jit_index_read_name(index, address, &name), *wanted != 0);
    ck_assert_str_eq(pv_text_string(&name), wanted);
}

static size_t parsed;

static struct pv_jit_record count_and_parse(struct pv_cursor bytes, bool is_first)
{
    struct pv_jit_record record = pv_perf_map_parse(bytes, is_first);
    parsed += record.length != 0;
    return record;
}

UNIT_TEST(test_a_growing_map_has_each_line_parsed_once)
{
    PV_AUTO(pv_jit_index) index = {0};
    const struct pv_jit_format counting = {count_and_parse, .has_lines = true};
    int fd = open_empty(&index, &counting);
    for (int line = 1; line <= 20000; line++) {
        dprintf(fd, "%x 10 f%d\n", line * 16, line);
        if (line % 7000 < 3)
            pv_jit_index_update(&index, ample);
    }
    dprintf(fd, "18 10 new");
    pv_jit_index_update(&index, ample);
    ck_assert_uint_eq(parsed, 20000);
    assert_name(&index, 20000 * 16, "f20000");
    assert_name(&index, 0x18, "f1");

    dprintf(fd, "er\n");
    pv_jit_index_update(&index, ample);
    assert_name(&index, 0x17, "f1");
    assert_name(&index, 0x18, "newer");
    assert_name(&index, 0x28, "f2");
}

UNIT_TEST(test_a_rewritten_map_is_read_anew_whether_it_is_longer_or_shorter)
{
    static const char *const names[] = {"first", "a longer one", "short"};
    PV_AUTO(pv_jit_index) index = {0};
    int fd = open_empty(&index, &perf_map);
    for (unsigned i = 0; i < PV_COUNT(names); i++) {
        empty(fd);
        dprintf(fd, "%x 1 %s\n", i + 1, names[i]);
        assert_name(&index, i, "");
        pv_jit_index_update(&index, ample);
        assert_name(&index, i + 1, names[i]);
        assert_name(&index, i, "");
    }
}

UNIT_TEST(test_the_rest_of_a_long_line_is_no_record)
{
    PV_AUTO(pv_jit_index) index = {0};
    int fd = open_empty(&index, &perf_map);
    dprintf(fd, "1 1 %0*d2 1 false\n3 1 true\n", PV_JIT_RECORD_LIMIT - 4, 0);
    pv_jit_index_update(&index, ample);
    assert_name(&index, 2, "");
    assert_name(&index, 3, "true");
}

UNIT_TEST(test_a_map_gives_no_names_until_its_newest_are_known)
{
    PV_AUTO(pv_jit_index) index = {0};
    int fd = open_empty(&index, &perf_map);
    dprintf(fd, "1 1 old\n");
    pv_jit_index_update(&index, ample);
    dprintf(fd, "1 1 new\n");
    pv_jit_index_update(&index, (struct pv_jit_update_options){.range_limit = SIZE_MAX});
    assert_name(&index, 1, "");
    pv_jit_index_update(&index, ample);
    assert_name(&index, 1, "new");
}

UNIT_TEST(test_a_vast_map_keeps_its_newest_names)
{
    PV_AUTO(pv_jit_index) index = {0};
    int fd = open_empty(&index, &perf_map);
    ck_assert(lseek(fd, (off_t)32 << 30, SEEK_SET) > 0);
    for (int line = 0; line <= 1000; line++)
        dprintf(fd, "%x 1 f%d\n", line, line);
    pv_jit_index_update(&index, (struct pv_jit_update_options){100, .cpu_time = ample.cpu_time});
    ck_assert_uint_le(index.ranges.all.count, 100);
    assert_name(&index, 1000, "f1000");
    assert_name(&index, 1, "");
}

UNIT_TEST(test_moved_code_keeps_its_name_until_the_jitdump_is_damaged)
{
    PV_AUTO(pv_jit_index) index = {0};
    int fd = open_empty(&index, &jitdump);
    const uint32_t head[10] = {0x4a695444, 1, sizeof(head)};
    static const uint64_t load[20000] = {sizeof(load) << 32, [4] = 0x7000, 0x30, [7] = 'f'};
    const uint64_t move[8] = {sizeof(move) << 32 | 1, [4] = 0x7000, 0x9000, 0x30};
    ck_assert(write(fd, head, sizeof(head)) > 0 && write(fd, load, sizeof(load)) > 0 &&
              write(fd, move, sizeof(move)) > 0);
    pv_jit_index_update(&index, ample);
    assert_name(&index, 0x902f, "f");
    ck_assert(write(fd, (uint64_t[2]){0}, 2 * sizeof(uint64_t)) > 0);
    pv_jit_index_update(&index, ample);
    assert_name(&index, 0x902f, "");
}
