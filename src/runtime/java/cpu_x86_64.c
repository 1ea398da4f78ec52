#include "runtime/java/cpu.h"

#include "target/registers.h"

struct pv_java_cpu pv_java_cpu_of(int release)
{
    unsigned mirror = release > 8; /* the frame has a slot for its class */
    return (struct pv_java_cpu){5 + mirror, 7 + mirror, PV_REGISTER_R13, PV_REGISTER_R13};
}

/* One of the bits 12 to 15 is set, and the address starts after it. */
pv_address pv_java_z_address(uint64_t pointer)
{
    unsigned remapped = pointer & 0xf000;
    return remapped ? pointer >> (__builtin_ctz(remapped) + 1) : 0;
}
