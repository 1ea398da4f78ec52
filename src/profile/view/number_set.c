#include "profile/view/number_set.h"

#include <inttypes.h>

enum {
    RANK_RANGE_LIMIT = 64
};

void pv_number_set_add(struct pv_number_set *set, int32_t first, int32_t last)
{
    size_t count = set->list.count;
    if (count && first - 1 <= set->list.items[count - 1].last) {
        set->count += (uint64_t)(last - set->list.items[count - 1].last);
        set->list.items[count - 1].last = last;
    } else {
        set->count += (uint64_t)(last - first) + 1;
        PV_PUSH(&set->list, (struct pv_number_range){first, last});
    }
}

void pv_number_set_describe(const struct pv_number_set *set, const char *separator, size_t limit,
                            struct pv_text *text)
{
    uint64_t left = set->count;
    for (size_t i = 0; i < PV_MIN(set->list.count, limit); i++) {
        struct pv_number_range range = set->list.items[i];
        pv_text_printf(text, "%s%d", i ? separator : "", range.first);
        if (range.last > range.first)
            pv_text_printf(text, "-%d", range.last);
        left -= (uint64_t)(range.last - range.first) + 1;
    }
    if (left)
        pv_text_printf(text, " and %" PRIu64 " more", left);
}

void pv_number_set_describe_ranks(const struct pv_number_set *set, struct pv_text *text)
{
    pv_text_add(text, set->count == 1 ? "rank " : "ranks ");
    pv_number_set_describe(set, ",", RANK_RANGE_LIMIT, text);
}

void pv_number_set_release(struct pv_number_set *set)
{
    PV_ARRAY_RELEASE(&set->list);
}
