#include "source/memory/blocks.h"

#include <string.h>

enum {
    BLOCK_LIMIT = 1 << 18, /* 32 GB of the smallest */
    HABIT_LIMIT = 1 << 16,
    LEAST_SPELLS = 3,
    SPELL_SLACK = 3, /* a spell may be this many times the longest before it */
};

/* NULL if it is not kept track of. */
static struct pv_block_habit *find_habit(const struct pv_blocks *blocks, pv_taker taker)
{
    const uint64_t *index = pv_map_find(&blocks->habit_indexes, taker);
    return index ? &blocks->habits.items[*index - 1] : NULL;
}

/* How many blocks start at or above the address. */
static size_t count_above(const struct pv_blocks *blocks, pv_address address)
{
    size_t low = 0;
    for (size_t high = blocks->list.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (blocks->list.items[middle].start >= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void pv_blocks_add(struct pv_blocks *blocks, struct pv_mapped_block block)
{
    if (blocks->list.count >= BLOCK_LIMIT || block.end <= block.start)
        return;
    size_t index = count_above(blocks, block.start);
    struct pv_mapped_block *all = PV_RESERVE(&blocks->list, blocks->list.count + 1);
    memmove(&all[index + 1], &all[index], (blocks->list.count++ - index) * sizeof(*all));
    all[index] = block;

    if (!find_habit(blocks, block.taker) && blocks->habits.count < HABIT_LIMIT) {
        PV_PUSH(&blocks->habits, (struct pv_block_habit){0});
        *pv_map_slot(&blocks->habit_indexes, block.taker) = blocks->habits.count;
    }
    struct pv_block_habit *habit = find_habit(blocks, block.taker);
    if (habit && habit->count++ == 0)
        habit->since = habit->since ?: block.time;
}

struct pv_mapped_block *pv_blocks_within(const struct pv_blocks *blocks, pv_address start,
                                         pv_address end, size_t *count)
{
    size_t first = count_above(blocks, end), last = first;
    while (last < blocks->list.count && blocks->list.items[last].end > start)
        last++;
    *count = last - first;
    return *count ? &blocks->list.items[first] : NULL;
}

static void note_end(struct pv_blocks *blocks, pv_taker taker, int64_t time, bool is_given_back)
{
    struct pv_block_habit *habit = find_habit(blocks, taker);
    if (!habit || --habit->count || !is_given_back)
        return;
    habit->spells++;
    habit->longest_spell = PV_MAX(habit->longest_spell, time - habit->since);
    habit->since = 0;
}

void pv_blocks_remove(struct pv_blocks *blocks, pv_address start, pv_address end, int64_t time,
                      pv_block_visitor *take, void *context)
{
    size_t count;
    struct pv_mapped_block *first = pv_blocks_within(blocks, start, end, &count);
    if (!count || end <= start)
        return;
    struct pv_mapped_block above = first[0], below = first[count - 1];
    for (size_t i = 0; i < count; i++) {
        struct pv_mapped_block piece = first[i];
        bool is_whole = piece.start >= start && piece.end <= end;
        piece.start = PV_MAX(piece.start, start);
        piece.end = PV_MIN(piece.end, end);
        if (take)
            take(context, &piece);
        note_end(blocks, piece.taker, time, take && is_whole);
    }
    blocks->list.count -= count;
    memmove(first, first + count,
            (blocks->list.count - (size_t)(first - blocks->list.items)) * sizeof(*first));
    above.start = end;
    below.end = start;
    pv_blocks_add(blocks, above);
    pv_blocks_add(blocks, below);
}

bool pv_blocks_is_passing(const struct pv_blocks *blocks, const struct pv_mapped_block *block,
                          int64_t now)
{
    const struct pv_block_habit *habit = find_habit(blocks, block->taker);
    return habit && habit->spells >= LEAST_SPELLS &&
           now - habit->since <= SPELL_SLACK * habit->longest_spell;
}

void pv_blocks_release(struct pv_blocks *blocks)
{
    PV_ARRAY_RELEASE(&blocks->list);
    PV_ARRAY_RELEASE(&blocks->habits);
    pv_map_release(&blocks->habit_indexes);
}
