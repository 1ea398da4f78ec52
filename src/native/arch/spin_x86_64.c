#include <sys/syscall.h>

#include "native/arch/encoding_x86_64.h"
#include "native/code/spin_signs.h"

enum {
    YIELD_REACH = 16, /* bytes of sched_yield() that follow its start */
};

static bool starts_with(struct pv_cursor bytes, const char *start)
{
    return pv_cursor_literal(&bytes, start);
}

enum pv_spin_sign pv_spin_sign_of(struct pv_cursor bytes)
{
    static const char pause[] = "\xf3\x90", rdtsc[] = "\x0f\x31", rdtscp[] = "\x0f\x01\xf9";
    if (starts_with(bytes, pause))
        return PV_SPIN_IDLES;
    if (starts_with(bytes, rdtsc) || starts_with(bytes, rdtscp))
        return PV_SPIN_CLOCK;
    if (starts_with(bytes, "\x90"))
        return PV_SPIN_NOP;
    struct pv_encoding encoding;
    return pv_encoding_read(&bytes, &encoding) && encoding.is_vector ? PV_SPIN_VECTOR
                                                                     : PV_SPIN_NO_SIGN;
}

bool pv_spin_is_in_sched_yield(struct pv_machine_code *code, uint64_t address)
{
    static const uint8_t load_and_call[] = {0xb8, SYS_sched_yield, 0, 0, 0, 0x0f, 0x05};
    size_t size = YIELD_REACH + sizeof(load_and_call);
    struct pv_cursor bytes = pv_code_at(code, address - YIELD_REACH, size);
    return memmem(bytes.next, PV_MIN(bytes.left, size), load_and_call, sizeof(load_and_call));
}
