/* Perf maps and jitdump files, as they grow. An input is a choice, the file, and what is then added
 * to it. */
#include "fuzz.h"
#include "runtime/jit/index.h"

enum {
    FEW_RANGES = 8, /* so that old ones are dropped */
    MANY_RANGES = 1 << 20,
};

static const struct pv_jit_format formats[] = {
    {pv_perf_map_parse, .has_lines = true},
    {pv_jitdump_parse, .has_moves = true},
};

static bool names_some_code(const struct pv_jit_index *index)
{
    PV_AUTO(pv_text) name = {0};
    PV_EACH (range, &index->ranges.all) {
        uint64_t offset;
        FUZZ_CHECK(pv_ranges_find(&index->ranges, range->start + range->size - 1, &offset));
        if (!pv_jit_index_read_name(index, range->start, &name))
            continue;
        FUZZ_CHECK(strlen(pv_text_string(&name)) == pv_text_length(&name));
    }
    return pv_text_length(&name) > 0;
}

bool fuzz_one(struct pv_cursor input)
{
    unsigned choice = fuzz_choose(&input, 2 * PV_COUNT(formats));
    struct pv_jit_update_options terms = {choice < PV_COUNT(formats) ? MANY_RANGES : FEW_RANGES,
                                          .cpu_time = 1};
    struct pv_cursor start = fuzz_part(&input);
    PV_AUTO(fuzz_file) written = fuzz_file_of(start);
    struct pv_file file = pv_file_open_found(written.fd);
    PV_AUTO(pv_jit_index) index = {0};
    pv_jit_index_open(&index, &formats[choice % PV_COUNT(formats)], &file, "map");
    pv_jit_index_update(&index, terms);
    if (input.left) {
        FUZZ_CHECK(pwrite(written.fd, input.next, input.left, (off_t)start.left) > 0);
        pv_jit_index_update(&index, terms);
    }
    return names_some_code(&index);
}
