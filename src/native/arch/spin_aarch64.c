#include <sys/syscall.h>

#include "native/arch/encoding_aarch64.h"
#include "native/code/spin_signs.h"

enum {
    YIELD_REACH = 16, /* bytes of sched_yield() that follow its start */
};

static const struct {
    uint32_t mask, value;
    enum pv_spin_sign sign;
} signs[] = {
    {0xffffffff, PV_A64_NOP, PV_SPIN_NOP},    {0xffffffff, 0xd503203f, PV_SPIN_IDLES}, /* yield */
    {0xffffffff, 0xd503205f, PV_SPIN_IDLES},                                           /* wfe */
    {0xfffff0ff, 0xd50330df, PV_SPIN_IDLES},  /* isb, which stalls where yield does nothing */
    {0xffffffe0, 0xd53be040, PV_SPIN_CLOCK},  /* mrs xN, cntvct_el0 */
    {0x0e000000, 0x0e000000, PV_SPIN_VECTOR}, /* floating point and NEON */
    {0x1e000000, 0x04000000, PV_SPIN_VECTOR}, /* SVE */
};

enum pv_spin_sign pv_spin_sign_of(struct pv_cursor bytes)
{
    uint32_t word = 0;
    PV_CURSOR_GET(&bytes, &word);
    for (size_t i = 0; i < PV_COUNT(signs); i++)
        if ((word & signs[i].mask) == signs[i].value)
            return signs[i].sign;
    return PV_SPIN_NO_SIGN;
}

bool pv_spin_is_in_sched_yield(struct pv_machine_code *code, uint64_t address)
{
    for (uint64_t at = address - YIELD_REACH; at != address + PV_A64_SIZE; at += PV_A64_SIZE)
        if (pv_a64_makes_call(code, at, SYS_sched_yield))
            return true;
    return false;
}
