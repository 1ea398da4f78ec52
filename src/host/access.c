#include "host/access.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "host/kernel.h"
#include "target/procfs.h"

enum {
    YAMA_DESCENDANTS = 1,
    YAMA_ADMINISTRATORS = 2,
    YAMA_NOBODY = 3,
    ID_KINDS = 3, /* real, effective and saved */
};

#define CONTAINER_REMEDY                                                                           \
    "in Docker add --cap-add SYS_PTRACE; in Kubernetes add SYS_PTRACE to "                         \
    "securityContext.capabilities.add"

static bool ids_are(struct pv_cursor status, const char *key, uint64_t wanted)
{
    struct pv_cursor ids;
    uint64_t id;
    if (!pv_procfs_field(status, key, &ids))
        return false;
    for (int i = 0; i < ID_KINDS; i++)
        if (!pv_cursor_number(&ids, 10, &id) || id != wanted)
            return false;
    return true;
}

static struct pv_access_facts gather(pid_t pid)
{
    struct pv_access_facts facts = {
        .has_ptrace_capability = pv_kernel_grants(CAP_SYS_PTRACE),
        .can_open_any_file =
            pv_kernel_grants(CAP_DAC_READ_SEARCH) || pv_kernel_grants(CAP_DAC_OVERRIDE),
        .is_root = geteuid() == 0,
        .yama_scope = (unsigned)pv_kernel_setting("yama/ptrace_scope", 0),
    };
    PV_AUTO(pv_text) text = {0};
    PV_AUTO_FREE char *path = pv_sprintf("/proc/%d/status", pid);
    facts.is_hidden = !pv_procfs_read(AT_FDCWD, path, PV_PROCFS_STATUS_LIMIT, &text);
    facts.is_other_user = !ids_are(pv_procfs_cursor(&text), "Uid:", getuid()) ||
                          !ids_are(pv_procfs_cursor(&text), "Gid:", getgid());
    /* The files of an undumpable process belong to root. */
    struct stat file;
    facts.is_undumpable = stat(path, &file) == 0 && file.st_uid != getuid();
    return facts;
}

static struct pv_error *refusal(pid_t pid, const char *cause, const char *remedy)
{
    return pv_error_remedy(
        pv_error_new(PV_DENIED, "no permission to read process %d: %s", pid, cause), "%s", remedy);
}

struct pv_error *pv_access_error(const struct pv_access_facts *facts, pid_t pid)
{
    if (facts->yama_scope >= YAMA_NOBODY)
        return refusal(pid, "Yama forbids all tracing (kernel.yama.ptrace_scope is 3)",
                       "that setting lasts until the machine is started with a lower one");
    if (facts->has_ptrace_capability && !facts->can_open_any_file &&
        (facts->is_other_user || facts->is_undumpable))
        return refusal(pid, "its files in /proc belong to another user",
                       "give pitviper CAP_DAC_READ_SEARCH as well as CAP_SYS_PTRACE");
    if (facts->has_ptrace_capability)
        return refusal(pid,
                       "it is outside pitviper's user namespace, or a security module protects it",
                       "run pitviper on the host, and look for AppArmor or SELinux denials in the "
                       "kernel's log");
    if (facts->is_root)
        return refusal(pid, "pitviper runs as root, but without CAP_SYS_PTRACE", CONTAINER_REMEDY);
    if (facts->is_hidden)
        return refusal(pid,
                       "/proc hides it (hidepid), as it belongs to another user or is not dumpable",
                       "run pitviper with sudo");
    if (facts->is_other_user)
        return refusal(pid, "it belongs to another user or group", "run pitviper with sudo");
    if (facts->is_undumpable)
        return refusal(pid, "it is marked as not dumpable", "run pitviper with sudo");
    if (facts->yama_scope == YAMA_ADMINISTRATORS)
        return refusal(pid, "Yama allows only administrators to (kernel.yama.ptrace_scope is 2)",
                       "run pitviper with sudo");
    if (facts->yama_scope == YAMA_DESCENDANTS)
        return refusal(
            pid, "Yama allows only its ancestors to (kernel.yama.ptrace_scope is 1)",
            "run pitviper with sudo, or start the program with 'pitviper record -- ...'");
    return refusal(pid, "it has capabilities that pitviper lacks, or a security module protects it",
                   "run pitviper with sudo");
}

struct pv_error *pv_access_explain(struct pv_error *error, pid_t pid)
{
    if (error->status != PV_DENIED)
        return error;
    pv_error_free(error);
    struct pv_access_facts facts = gather(pid);
    return pv_access_error(&facts, pid);
}
