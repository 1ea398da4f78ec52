#include "source/memory/writes.h"

#include <stdlib.h>

enum {
    /* A count is followed by its object's type, and so are two links and a count. */
    TYPE_AFTER_COUNT = 1,
    TYPE_AFTER_LINKS = 3,
    SHARED_COUNT_STEP = 4, /* of a count that has flags in its lowest two bits */
    LARGEST_COUNT = 1 << 24,
};

static bool is_pointer(uint64_t word)
{
    return word > UINT16_MAX && word % sizeof(word) == 0 && word >> 56 == 0;
}

static bool has_same_type(const struct pv_words *a, const struct pv_words *b, int index)
{
    return a->at[index] == b->at[index] && is_pointer(a->at[index]);
}

/* Only the lower half counts. */
static bool are_counts(const struct pv_words *a, const struct pv_words *b)
{
    return has_same_type(a, b, TYPE_AFTER_COUNT) && a->at[0] >> 32 == b->at[0] >> 32 &&
           (uint32_t)a->at[0] < LARGEST_COUNT && (uint32_t)b->at[0] < LARGEST_COUNT;
}

bool pv_writes_takes(struct pv_words *known, struct pv_words after)
{
    struct pv_words before = *known;
    /* During a collection the backward link holds a count, so it is enough to have seen it once. */
    bool is_relinked = (before.is_link || after.is_link) && before.at[0] &&
                       has_same_type(&before, &after, TYPE_AFTER_LINKS);
    *known = after;
    known->is_link = after.at[0] && (after.is_link || is_relinked);
    if (is_relinked)
        return false;
    if (!are_counts(&before, &after))
        return true;
    /* From 0 to 1, an object is taken off a list of free ones. */
    int step = abs((int)(uint32_t)after.at[0] - (int)(uint32_t)before.at[0]);
    return step == 1 ? (uint32_t)before.at[0] == 0 : step != SHARED_COUNT_STEP;
}

bool pv_writes_is_unchanged(const struct pv_words *known, const struct pv_words *now)
{
    return known->at[0] == now->at[0] ||
           (known->is_link && has_same_type(known, now, TYPE_AFTER_LINKS)) ||
           (are_counts(known, now) && (uint32_t)now->at[0]);
}
