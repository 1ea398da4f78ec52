#include "source/bpf/program.h"
#include "unit.h"

UNIT_TEST(test_ring_grows_with_the_cpus_up_to_a_limit)
{
    const struct pv_bpf_settings plain = {0}, native = {.native = true};
    ck_assert_uint_eq(pv_bpf_ring_size(&plain, 2), 2 << 20);
    ck_assert_uint_eq(pv_bpf_ring_size(&plain, 48), 32 << 20);
    ck_assert_uint_eq(pv_bpf_ring_size(&native, 8), 16 << 20);
    ck_assert_uint_eq(pv_bpf_ring_size(&native, 4096), 64 << 20);
}
