#include "agent/seccomp.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include "base/array.h"

#define LOAD(field)                                                                                \
    (struct sock_filter) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define IF_EQUAL(value, yes, no)                                                                   \
    (struct sock_filter) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, yes, no)
#define RETURN(action) (struct sock_filter) BPF_STMT(BPF_RET | BPF_K, action)

bool pv_seccomp_allow_only(const unsigned *calls, size_t count)
{
    PV_AUTO_ARRAY PV_ARRAY(struct sock_filter) steps = {0};
    PV_PUSH(&steps, LOAD(arch));
    PV_PUSH(&steps, IF_EQUAL(pv_seccomp_architecture, 1, 0));
    PV_PUSH(&steps, RETURN(SECCOMP_RET_ERRNO | EPERM));
    PV_PUSH(&steps, LOAD(nr));
    for (size_t i = 0; i < count; i++) {
        PV_PUSH(&steps, IF_EQUAL(calls[i], 0, 1));
        PV_PUSH(&steps, RETURN(SECCOMP_RET_ALLOW));
    }
    PV_PUSH(&steps, RETURN(SECCOMP_RET_ERRNO | EPERM));
    const struct sock_fprog program = {(unsigned short)steps.count, steps.items};
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}
