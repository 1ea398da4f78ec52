#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/utsname.h>

#include "base/alloc.h"
#include "doctor/checks.h"
#include "host/kernel.h"
#include "sampler/engine.h"
#include "target/fs/files.h"

enum {
    /* The first function comes after some hundreds of per-CPU variables. */
    KALLSYMS_PREFIX = 1 << 18,
    OWN_MAPS_LIMIT = 1 << 20,
    POINTERS_HIDDEN_FROM_ALL = 2,
    TRIAL_RATE = 100,
};

static struct pv_error *try_ebpf(void)
{
    PV_AUTO(pv_engine) engine = {0};
    return pv_engine_open(&engine, &(struct pv_engine_options){"bpf", .sources.rate = TRIAL_RATE});
}

/* The remedy for a missing capability, which is given by its name without "CAP_". */
static struct pv_error *ask_for(struct pv_error *error, const char *capability)
{
    if (pv_kernel_in_user_namespace())
        return pv_error_remedy(error, "run pitviper on the host, outside any user namespace");
    if (geteuid() != 0)
        return pv_error_remedy(error, "run with sudo, or with CAP_%s", capability);
    return pv_error_remedy(error,
                           "in Docker add --cap-add %s; in Kubernetes add %s to "
                           "securityContext.capabilities.add",
                           capability, capability);
}

static bool shows_an_address(struct pv_cursor symbols)
{
    uint64_t address;
    for (struct pv_cursor line; pv_cursor_until(&symbols, '\n', &line);)
        if (pv_cursor_number(&line, 16, &address) && address)
            return true;
    return false;
}

static struct pv_error *try_kernel_names(void)
{
    PV_AUTO(pv_text) symbols = {0};
    if (!pv_procfs_read(AT_FDCWD, "/proc/kallsyms", KALLSYMS_PREFIX, &symbols))
        return pv_error_remedy(pv_error_errno(errno, "cannot read /proc/kallsyms"),
                               "use a kernel built with CONFIG_KALLSYMS=y");
    if (shows_an_address(pv_procfs_cursor(&symbols)))
        return NULL;
    struct pv_error *error = pv_error_new(
        PV_DENIED, "/proc/kallsyms hides its addresses, so kernel frames have no names");
    if (pv_kernel_setting("kptr_restrict", 0) >= POINTERS_HIDDEN_FROM_ALL)
        return pv_error_remedy(error, "run 'sysctl kernel.kptr_restrict=1', and have CAP_SYSLOG");
    return ask_for(error, "SYSLOG");
}

static struct pv_error *try_map_files(void)
{
    PV_AUTO(pv_mappings) mappings = {0};
    pv_procfs_read(AT_FDCWD, "/proc/self/maps", OWN_MAPS_LIMIT, &mappings.file);
    pv_mappings_parse(&mappings);
    const struct pv_mapping *own = pv_mappings_find(&mappings, (uintptr_t)&try_map_files);
    if (!own)
        return pv_error_remedy(pv_error_new(PV_ABSENT, "cannot read /proc/self/maps"),
                               "mount /proc for pitviper's own PID namespace");
    PV_AUTO_FREE char *link =
        pv_sprintf("/proc/self/map_files/%" PRIx64 "-%" PRIx64, own->start, own->end);
    PV_AUTO(pv_file) file = pv_files_open_on_host(link);
    if (file.is_open)
        return NULL;
    return ask_for(pv_error_new(PV_DENIED, "a deleted or replaced library cannot be opened, so "
                                           "only its exported functions have names"),
                   "CHECKPOINT_RESTORE");
}

static const struct {
    const char *check;
    struct pv_error *(*attempt)(void);
    const char *success;
} trials[] = {
    {"ebpf", try_ebpf, "the eBPF engine starts"},
    {"kernel-names", try_kernel_names, "/proc/kallsyms shows its addresses"},
    {"map-files", try_map_files, "a deleted or replaced library can be opened"},
};

void pv_check_kernel(struct pv_findings *findings)
{
    struct utsname names = {0};
    uname(&names);
    struct pv_kernel_version version = pv_kernel_parse_version(names.release, names.version);
    pv_findings_pass(findings, "kernel", "Linux %u.%u.%u (%s) on %s", version.major, version.minor,
                     version.patch, names.release, names.machine);
    for (size_t i = 0; i < PV_COUNT(trials); i++) {
        struct pv_error *error = trials[i].attempt();
        if (error)
            pv_findings_fault(findings, trials[i].check, PV_VERDICT_LIMITED, error);
        else
            pv_findings_pass(findings, trials[i].check, "%s", trials[i].success);
    }
}
