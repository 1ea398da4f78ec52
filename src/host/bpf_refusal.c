#include "host/bpf_refusal.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "target/procfs.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"

enum {
    /* Debian and Ubuntu add this level, which CAP_PERFMON does not satisfy. */
    PARANOID_ADMINISTRATORS_ONLY = 3,
    LOCKDOWN_SIZE_LIMIT = 256,
};

/* In these series, reading user memory from a timer interrupt can wait for a lock that the
 * interrupted code holds. */
static const struct {
    unsigned major, minor, first_safe_patch;
} freezing_kernels[] = {
    {5, 19, UINT_MAX}, {6, 0, UINT_MAX}, {6, 1, 36}, {6, 2, UINT_MAX}, {6, 3, 10},
};

/* Makes a call with an invalid command or flag. The kernel would answer EINVAL, so any other error
 * comes from seccomp. */
static bool is_filtered(long call, long first, long last)
{
    return prctl(PR_GET_SECCOMP) == SECCOMP_MODE_FILTER &&
           syscall(call, first, 0L, 0L, 0L, last) < 0 && errno != EINVAL;
}

static bool is_locked_down(void)
{
    PV_AUTO(pv_text) modes = {0};
    return pv_procfs_read(AT_FDCWD, "/sys/kernel/security/lockdown", LOCKDOWN_SIZE_LIMIT, &modes) &&
           strstr(pv_text_string(&modes), "[confidentiality]");
}

static struct pv_bpf_facts gather_host(void)
{
    struct rlimit memlock;
    return (struct pv_bpf_facts){
        .kernel = pv_kernel_version(),
        .has_btf = access(BTF_PATH, F_OK) == 0,
        .is_root = geteuid() == 0,
        .in_user_namespace = pv_kernel_in_user_namespace(),
        .has_bpf_capability = pv_kernel_grants(CAP_BPF),
        .has_perfmon_capability = pv_kernel_grants(CAP_PERFMON),
        .has_admin_capability = pv_kernel_grants(CAP_SYS_ADMIN),
        .is_locked_down = is_locked_down(),
        .is_memlock_limited =
            getrlimit(RLIMIT_MEMLOCK, &memlock) == 0 && memlock.rlim_cur != RLIM_INFINITY,
        .perf_event_paranoid = pv_kernel_setting("perf_event_paranoid", 0),
    };
}

static bool is_before(struct pv_kernel_version kernel, unsigned major, unsigned minor)
{
    return kernel.major < major || (kernel.major == major && kernel.minor < minor);
}

static bool can_freeze(struct pv_kernel_version kernel)
{
    for (size_t i = 0; i < PV_COUNT(freezing_kernels); i++)
        if (kernel.major == freezing_kernels[i].major && kernel.minor == freezing_kernels[i].minor)
            return kernel.patch < freezing_kernels[i].first_safe_patch;
    return false;
}

static struct pv_error *denied(const char *cause, const char *remedy)
{
    return pv_error_remedy(pv_error_new(PV_DENIED, "%s", cause), "%s", remedy);
}

static struct pv_error *old_kernel(struct pv_kernel_version kernel)
{
    return pv_error_remedy(
        pv_error_new(PV_UNSUPPORTED, "Linux %u.%u is too old for it", kernel.major, kernel.minor),
        "use Linux 5.10 or later");
}

static struct pv_error *missing_privilege(const struct pv_bpf_facts *facts)
{
    if (facts->in_user_namespace)
        return denied("pitviper is in a user namespace, as in a rootless container",
                      "run it on the host, with sudo");
    if (facts->has_admin_capability || (facts->has_bpf_capability && facts->has_perfmon_capability))
        return NULL;
    const char *cause = facts->has_bpf_capability       ? "it needs CAP_PERFMON"
                        : facts->has_perfmon_capability ? "it needs CAP_BPF"
                                                        : "it needs CAP_BPF and CAP_PERFMON";
    if (facts->is_root)
        return denied(cause, "in Docker add --cap-add BPF --cap-add PERFMON, in Kubernetes add "
                             "both to securityContext.capabilities.add");
    /* Neither capability exists before 5.8, and neither is enough at that level of paranoia. */
    if (is_before(facts->kernel, 5, 8) ||
        facts->perf_event_paranoid >= PARANOID_ADMINISTRATORS_ONLY)
        return denied(cause, "sudo grants that");
    return denied(cause, "sudo grants that, as does 'setcap cap_bpf,cap_perfmon+ep' on pitviper");
}

struct pv_error *pv_bpf_host_error(const struct pv_bpf_facts *facts)
{
    struct pv_kernel_version kernel = facts->kernel;
    if (can_freeze(kernel))
        return pv_error_remedy(pv_error_new(PV_UNSUPPORTED, "it could freeze Linux %u.%u.%u",
                                            kernel.major, kernel.minor, kernel.patch),
                               "use Linux 6.1.36 or a later 6.1, or 6.3.10 or later");
    if (facts->has_btf)
        return NULL;
    if (is_before(kernel, 5, 10))
        return old_kernel(kernel);
    return pv_error_remedy(pv_error_new(PV_UNSUPPORTED, "there is no BTF at " BTF_PATH),
                           "mount /sys, or use a kernel built with CONFIG_DEBUG_INFO_BTF=y");
}

static struct pv_error *filtered(const char *call)
{
    return pv_error_remedy(pv_error_new(PV_DENIED, "a seccomp filter forbids %s()", call),
                           "allow that call, or in Docker add --security-opt seccomp=unconfined, "
                           "in Kubernetes set seccompProfile.type to Unconfined");
}

static struct pv_error *restriction(const struct pv_bpf_facts *facts, enum pv_bpf_step step,
                                    int errno_value)
{
    if (facts->is_bpf_filtered)
        return filtered("bpf");
    if (facts->is_perf_filtered)
        return filtered("perf_event_open");
    if (step == PV_BPF_STEP_PERF_EVENT && errno_value == EACCES && !facts->has_admin_capability &&
        facts->perf_event_paranoid >= PARANOID_ADMINISTRATORS_ONLY)
        return pv_error_remedy(
            pv_error_new(PV_DENIED, "kernel.perf_event_paranoid is %d", facts->perf_event_paranoid),
            "run 'sysctl kernel.perf_event_paranoid=2', or add CAP_SYS_ADMIN");
    /* Lockdown takes a helper away, so it looks like a fault in the program. */
    if (facts->is_locked_down)
        return denied("the kernel's lockdown is set to confidentiality",
                      "boot with lockdown=integrity");
    /* From 5.11, maps are charged to the cgroup instead. */
    if (step == PV_BPF_STEP_LOAD && errno_value == EPERM && facts->is_memlock_limited &&
        is_before(facts->kernel, 5, 11))
        return denied("the limit on locked memory is too low",
                      "run 'ulimit -l unlimited', or in Docker add --ulimit memlock=-1");
    return NULL;
}

static struct pv_error *bare_failure(enum pv_bpf_step step, int errno_value)
{
    static const char *const failures[] = {
        [PV_BPF_STEP_LOAD] = "the program cannot be loaded",
        [PV_BPF_STEP_PERF_EVENT] = "the cpu-clock event cannot be opened",
        [PV_BPF_STEP_ATTACH] = "the program cannot be attached",
    };
    const char *remedy = "please report this, with the output of -v and 'uname -rv'";
    if (step == PV_BPF_STEP_VERIFY)
        return pv_error_remedy(
            pv_error_new(PV_UNSUPPORTED, "the kernel's verifier refuses the program"), "%s",
            remedy);
    if (errno_value == EPERM || errno_value == EACCES)
        remedy = "look for AppArmor or SELinux denials in the kernel's log";
    else if (errno_value == ENOSYS)
        remedy = "use a kernel built with CONFIG_BPF_SYSCALL=y and CONFIG_BPF_EVENTS=y";
    else if (errno_value == EMFILE)
        remedy = "raise the limit on open files with 'ulimit -n'";
    else if (errno_value == ENOMEM)
        remedy = "free some memory, or raise the container's limit";
    return pv_error_remedy(pv_error_errno(errno_value, "%s", failures[step]), "%s", remedy);
}

struct pv_error *pv_bpf_step_error(const struct pv_bpf_facts *facts, enum pv_bpf_step step,
                                   int errno_value)
{
    /* Privilege comes first, as Docker's seccomp filter follows the capabilities. */
    PV_TRY(missing_privilege(facts));
    PV_TRY(restriction(facts, step, errno_value));
    if (is_before(facts->kernel, 5, 10) && errno_value != EPERM)
        return old_kernel(facts->kernel);
    return bare_failure(step, errno_value);
}

struct pv_error *pv_bpf_check_host(void)
{
    struct pv_bpf_facts facts = gather_host();
    return pv_bpf_host_error(&facts);
}

struct pv_error *pv_bpf_explain(enum pv_bpf_step step, int errno_value)
{
    struct pv_bpf_facts facts = gather_host();
    /* A filter may kill, so only the call that has just failed is tried again. */
    if (step == PV_BPF_STEP_PERF_EVENT)
        facts.is_perf_filtered = is_filtered(SYS_perf_event_open, 0, -1);
    else
        facts.is_bpf_filtered = is_filtered(SYS_bpf, -1, 0);
    return pv_bpf_step_error(&facts, step, errno_value);
}
