#include "profile/example.h"
#include "profile/model/resident.h"
#include "unit.h"

enum {
    READINGS = 10000,
    WANTED = 200,
};

UNIT_TEST(test_thinned_readings_keep_their_order_their_ends_and_each_peak)
{
    PV_AUTO(pv_profile) profile = {0};
    example_init(&profile);
    for (int64_t time = 0; time < READINGS; time++)
        for (pv_process_id process = 0; process < 2; process++) {
            uint64_t bytes = time == 777 + process ? 5000 : 100 + (uint64_t)(time + 3) % 7;
            PV_PUSH(&profile.resident, (struct pv_resident){time, process, bytes});
        }
    pv_resident_thin(&profile, WANTED);

    ck_assert_uint_ge(profile.resident.count, WANTED / 2);
    ck_assert_uint_le(profile.resident.count, WANTED + 8);
    int64_t last[2] = {-1, -1};
    PV_EACH (reading, &profile.resident) {
        ck_assert_int_gt(reading->time, last[reading->process]);
        ck_assert_int_lt(reading->time - last[reading->process], READINGS / 10);
        last[reading->process] = reading->time;
    }
    for (pv_process_id process = 0; process < 2; process++) {
        struct pv_resident_span span = pv_resident_span_of(&profile, process);
        ck_assert_uint_eq(span.first, 103);
        ck_assert_uint_eq(span.peak, 5000);
        ck_assert_int_eq(last[process], READINGS - 1);
    }
}
