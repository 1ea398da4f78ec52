#include "source/ticks.h"
#include "unit.h"

UNIT_TEST(test_each_slot_has_one_tick_and_ticks_fall_in_all_phases)
{
    const __u64 rates[] = {1, 7, 100, 20000};
    for (size_t i = 0; i < sizeof(rates) / sizeof(*rates); i++) {
        struct pv_ticks ticks = {123456789012, rates[i]};
        unsigned by_quarter[4] = {0}, wrong = 0;
        for (__u64 slot = 0; slot < 4000; slot++) {
            __u64 moment = pv_ticks_moment(ticks, slot), start = pv_ticks_slot_start(ticks, slot);
            wrong += pv_ticks_before(ticks, moment) != slot ||
                     pv_ticks_before(ticks, moment + 2) < slot + 1;
            by_quarter[(moment - start) * 4 * ticks.rate / PV_TICKS_SECOND]++;
        }
        ck_assert_uint_eq(wrong, 0);
        for (int quarter = 0; quarter < 4; quarter++)
            ck_assert_uint_gt(by_quarter[quarter], 850);
    }
}
