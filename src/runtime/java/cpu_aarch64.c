#include "runtime/java/cpu.h"

struct pv_java_cpu pv_java_cpu_of(int release)
{
    unsigned mirror = release > 8 ? 2 : 0; /* the frame has a slot for its class, and padding */
    return (struct pv_java_cpu){5 + mirror, 7 + mirror, 22, release >= 20 ? 19 : 13};
}

pv_address pv_java_z_address(uint64_t pointer)
{
    return pointer >> 16;
}
