#include "target/rights.h"

#include <linux/capability.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "target/procfs.h"

enum {
    NOBODY = 65534,
    OVERRIDES = 1 << CAP_DAC_OVERRIDE | 1 << CAP_DAC_READ_SEARCH,
    FILE_SYSTEM_ID = 4, /* its place after the real, effective and saved ones */
};

static bool read_id(struct pv_cursor status, const char *key, uint32_t *id)
{
    struct pv_cursor ids;
    uint64_t value = 0;
    bool is_read = pv_procfs_field(status, key, &ids);
    for (int i = 0; i < FILE_SYSTEM_ID; i++)
        is_read = is_read && pv_cursor_number(&ids, 10, &value);
    *id = (uint32_t)value;
    return is_read;
}

static bool shares_user_namespace(const struct pv_process *process, pid_t tid)
{
    PV_AUTO_FREE char *path = pv_sprintf("%d/ns/user", tid);
    struct stat its, ours;
    if (stat("/proc/self/ns/user", &ours) != 0)
        return true; /* the kernel has only one */
    return fstatat(process->task_dir, path, &its, 0) == 0 && its.st_ino == ours.st_ino;
}

static bool read_from(const struct pv_process *process, pid_t tid, struct pv_rights *rights)
{
    PV_AUTO_FREE char *path = pv_sprintf("%d/status", tid);
    PV_AUTO(pv_text) text = {0};
    if (!pv_procfs_read(process->task_dir, path, PV_PROCFS_STATUS_LIMIT, &text))
        return false;
    struct pv_cursor status = pv_procfs_cursor(&text), groups;
    struct pv_rights found = {0};
    uint64_t effective, permitted;
    if (!read_id(status, "Uid:", &found.uid) || !read_id(status, "Gid:", &found.gid) ||
        !pv_procfs_field(status, "Groups:", &groups) ||
        !pv_procfs_number(status, "CapEff:", 16, &effective) ||
        !pv_procfs_number(status, "CapPrm:", 16, &permitted))
        return false;
    for (uint64_t group; pv_cursor_number(&groups, 10, &group);)
        PV_PUSH(&found.groups, (gid_t)group);
    found.overrides = shares_user_namespace(process, tid) ? effective & OVERRIDES : 0;
    found.may_change = permitted & 1 << CAP_SETUID;
    pv_rights_release(rights);
    *rights = found;
    return true;
}

bool pv_rights_read(const struct pv_process *process, struct pv_rights *rights)
{
    return read_from(process, process->reader, rights) || read_from(process, process->pid, rights);
}

struct pv_rights pv_rights_of_nobody(void)
{
    return (struct pv_rights){.uid = NOBODY, .gid = NOBODY};
}

struct pv_rights pv_rights_copy(const struct pv_rights *rights)
{
    struct pv_rights copy = *rights;
    memset(&copy.groups, 0, sizeof(copy.groups));
    PV_EACH (group, &rights->groups)
        PV_PUSH(&copy.groups, *group);
    return copy;
}

/* libc's setgroups() would change every thread. */
static bool assume_ids(const struct pv_rights *rights)
{
    bool has_groups = syscall(SYS_setgroups, rights->groups.count, rights->groups.items) == 0;
    setfsgid(rights->gid);
    setfsuid(rights->uid);
    /* Each returns the id as it was, whether or not it succeeds. */
    if ((gid_t)setfsgid(rights->gid) != rights->gid || (uid_t)setfsuid(rights->uid) != rights->uid)
        return false;
    /* Without privilege we are the target's own user, and keep the groups of that. */
    return has_groups || rights->uid == geteuid();
}

static bool keep_capabilities(uint32_t wanted)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    if (syscall(SYS_capget, &header, sets) != 0)
        return false;
    sets[0].effective = sets[0].permitted & wanted;
    sets[1].effective = 0;
    return syscall(SYS_capset, &header, sets) == 0;
}

bool pv_rights_assume(const struct pv_rights *rights)
{
    return assume_ids(rights) && keep_capabilities(rights->overrides);
}

void pv_rights_release(struct pv_rights *rights)
{
    PV_ARRAY_RELEASE(&rights->groups);
}
