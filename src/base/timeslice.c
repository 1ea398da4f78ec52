#include "base/timeslice.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The first version of the kernel's struct sched_attr, which older libcs do not declare. */
struct sched_attr_v0 {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime, deadline, period;
};

static _Thread_local int64_t requested;

void pv_timeslice_renew(void)
{
    pv_timeslice_request(requested);
}

void pv_timeslice_request(int64_t length)
{
    requested = length;
    struct sched_attr_v0 attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) != 0 ||
        attributes.policy != SCHED_OTHER)
        return;
    attributes.runtime = (uint64_t)length;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}
