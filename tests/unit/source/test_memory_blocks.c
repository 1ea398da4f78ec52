#include "source/memory/blocks.h"
#include "unit.h"

static void add_size(void *sum, const struct pv_mapped_block *piece)
{
    *(uint64_t *)sum += piece->end - piece->start;
}

UNIT_TEST(test_unmapping_cuts_through_blocks)
{
    PV_AUTO(pv_blocks) blocks = {0};
    for (pv_taker taker = 1; taker <= 3; taker++)
        pv_blocks_add(&blocks,
                      (struct pv_mapped_block){taker * 100, taker * 100 + 80, .taker = taker});
    uint64_t sum = 0;
    pv_blocks_remove(&blocks, 150, 310, 1, add_size, &sum);
    pv_blocks_remove(&blocks, 330, 340, 1, add_size, &sum);
    ck_assert_uint_eq(sum, 30 + 80 + 10 + 10);
    const pv_taker owners[][2] = {{149, 1}, {150, 0}, {250, 0}, {310, 3}, {335, 0}, {379, 3}};
    for (size_t i = 0; i < PV_COUNT(owners); i++) {
        const struct pv_mapped_block *block = pv_blocks_find(&blocks, owners[i][0]);
        ck_assert_uint_eq(block ? block->taker : 0, owners[i][1]);
    }
}

UNIT_TEST(test_block_is_passing_if_its_taker_has_often_given_back_all_as_soon)
{
    PV_AUTO(pv_blocks) blocks = {0};
    uint64_t sum = 0;
    /* The second taker makes each block before it frees the last, as `text += more` does. */
    for (int64_t time = 100; time <= 500; time += 100) {
        pv_address start = (pv_address)time * 10;
        pv_blocks_add(&blocks, (struct pv_mapped_block){start, start + 10, 1, .time = time});
        pv_blocks_add(&blocks, (struct pv_mapped_block){start + 20, start + 30, 2, .time = time});
        pv_blocks_remove(&blocks, start - 980, start - 970, time, add_size, &sum);
        if (time < 500)
            pv_blocks_remove(&blocks, start, start + 10, time + 10, add_size, &sum);
    }
    ck_assert(pv_blocks_is_passing(&blocks, pv_blocks_find(&blocks, 5000), 505));
    ck_assert(!pv_blocks_is_passing(&blocks, pv_blocks_find(&blocks, 5000), 900));
    ck_assert(!pv_blocks_is_passing(&blocks, pv_blocks_find(&blocks, 5020), 505));
}
