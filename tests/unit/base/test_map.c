#include "base/hash.h"
#include "base/intern.h"
#include "base/map.h"
#include "unit.h"

UNIT_TEST(test_map_agrees_with_a_plain_array_under_random_changes)
{
    enum {
        KEYS = 300
    };
    uint64_t expected[KEYS] = {0};
    PV_AUTO(pv_map) map = {0};
    for (uint64_t step = 1; step < 20000; step++) {
        uint64_t key = pv_hash_word(step) % KEYS;
        expected[key] = step % 3 ? step : 0;
        if (expected[key])
            *pv_map_slot(&map, key) = step;
        else
            pv_map_remove(&map, key);
    }
    size_t present = 0;
    for (uint64_t key = 0; key < KEYS; key++) {
        const uint64_t *value = pv_map_find(&map, key);
        ck_assert_uint_eq(value ? *value : 0, expected[key]);
        present += value != NULL;
    }
    size_t visited = 0;
    size_t position = 0;
    for (const struct pv_map_entry *entry; (entry = pv_map_next(&map, &position)); visited++)
        ck_assert_uint_eq(entry->value, expected[entry->key]);
    ck_assert_uint_eq(visited, present);
    ck_assert_uint_eq(map.count, present);
}

UNIT_TEST(test_interned_bytes_keep_their_id_and_place)
{
    PV_AUTO(pv_intern) table = {0};
    ck_assert_uint_eq(pv_intern_add(&table, "first", 5), 0);
    const char *first = pv_intern_bytes(&table, 0);
    for (uint32_t i = 0; i < 10000; i++)
        ck_assert_uint_eq(pv_intern_add(&table, &i, sizeof(i)), i + 1);
    ck_assert_uint_eq(pv_intern_add(&table, "first", 5), 0);
    ck_assert_ptr_eq(pv_intern_bytes(&table, 0), first);
    ck_assert_str_eq(first, "first");
}
