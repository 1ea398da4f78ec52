#include "base/hash.h"
#include "runtime/jit/ranges.h"
#include "unit.h"

enum {
    SPAN = 3000,
    LONGEST = 40,
};

/* `truth` has the offset for each address, or 0. */
static void assert_same(const struct pv_ranges *ranges, const uint64_t *truth, uint64_t least)
{
    for (pv_address address = 0; address < SPAN + LONGEST; address++) {
        uint64_t offset = 0;
        pv_ranges_find(ranges, address, &offset);
        if (offset != (truth[address] < least ? 0 : truth[address]))
            ck_abort_msg("address %d has offset %d", (int)address, (int)offset);
    }
}

UNIT_TEST(test_each_address_has_its_newest_range)
{
    PV_AUTO(pv_ranges) ranges = {0};
    uint64_t truth[SPAN + LONGEST] = {0};
    for (uint64_t offset = 1; offset <= 2000; offset++) {
        uint64_t start = pv_hash_pair(offset, 1) % SPAN;
        uint64_t size = pv_hash_pair(offset, 2) % LONGEST + 1;
        pv_ranges_add(&ranges, start, size, offset);
        for (uint64_t i = 0; i < size; i++)
            truth[start + i] = offset;
        if (offset % 37 == 0)
            assert_same(&ranges, truth, 0);
    }
    ck_assert_uint_lt(ranges.runs.count, 12);

    pv_ranges_keep_newest(&ranges, 50);
    ck_assert(ranges.all.count > 45 && ranges.all.count <= 50);
    uint64_t least = UINT64_MAX;
    PV_EACH (range, &ranges.all)
        least = PV_MIN(least, (uint64_t)range->offset);
    assert_same(&ranges, truth, least);
}
