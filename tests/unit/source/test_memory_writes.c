#include "source/memory/writes.h"
#include "unit.h"

#define TYPE UINT64_C(0x7f0000001000)
#define ELSEWHERE UINT64_C(0x7f0000002000)

static bool takes(struct pv_words *known, uint64_t first, uint64_t second, bool is_link)
{
    return pv_writes_takes(known, (struct pv_words){{first, second, 1, TYPE}, is_link});
}

UNIT_TEST(test_reference_count_is_taken_only_when_its_object_is_made)
{
    struct pv_words known = {0};
    ck_assert(takes(&known, 1, TYPE, false));
    ck_assert(!takes(&known, 2, TYPE, false));
    ck_assert(!takes(&known, 1, TYPE, false));
    ck_assert(!takes(&known, 0, TYPE, false));
    ck_assert(takes(&known, 1, TYPE, false));
}

UNIT_TEST(test_length_that_differs_by_one_is_no_reference_count)
{
    struct pv_words known = {{7, UINT64_MAX}, false};
    ck_assert(takes(&known, 8, UINT64_MAX, false));
}

UNIT_TEST(test_link_is_taken_when_it_joins_a_list_and_not_by_the_collector)
{
    struct pv_words known = {0};
    ck_assert(takes(&known, ELSEWHERE, ELSEWHERE, true));
    ck_assert(!takes(&known, ELSEWHERE + 64, ELSEWHERE, true));
    ck_assert(!takes(&known, ELSEWHERE + 129, 6, false));
    ck_assert(!takes(&known, 0, 0, false));
    ck_assert(takes(&known, ELSEWHERE, ELSEWHERE, true));
}

UNIT_TEST(test_kept_object_may_gain_references_but_not_be_freed)
{
    const struct pv_words kept = {{1, TYPE}, false};
    ck_assert(pv_writes_is_unchanged(&kept, &(struct pv_words){{900, TYPE}, false}));
    ck_assert(!pv_writes_is_unchanged(&kept, &(struct pv_words){{0, TYPE}, false}));
    ck_assert(!pv_writes_is_unchanged(&kept, &(struct pv_words){{ELSEWHERE, TYPE}, false}));
}
