#include "target/fs/creds.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "target/procfs.h"

enum {
    NOBODY = 65534,
    OVERRIDES = 1 << CAP_DAC_OVERRIDE | 1 << CAP_DAC_READ_SEARCH,
};

static bool shares_user_namespace(const struct pv_process *process, pid_t tid)
{
    PV_AUTO_FREE char *path = pv_sprintf("%d/ns/user", tid);
    struct stat its, ours;
    if (stat("/proc/self/ns/user", &ours) != 0)
        return true; /* the kernel has only one */
    PV_AUTO_FD int namespace = pv_procfs_open(process->task_dir, path, O_PATH);
    return fstat(namespace, &its) == 0 && its.st_ino == ours.st_ino;
}

static bool read_from(const struct pv_process *process, pid_t tid, struct pv_creds *creds)
{
    PV_AUTO_FREE char *path = pv_sprintf("%d/status", tid);
    PV_AUTO(pv_text) text = {0};
    if (!pv_procfs_read(process->task_dir, path, PV_PROCFS_STATUS_LIMIT, &text))
        return false;
    struct pv_cursor status = pv_procfs_cursor(&text), groups;
    uint64_t uid, gid, effective, permitted;
    if (!pv_procfs_last_number(status, "Uid:", &uid) ||
        !pv_procfs_last_number(status, "Gid:", &gid) ||
        !pv_procfs_field(status, "Groups:", &groups) ||
        !pv_procfs_number(status, "CapEff:", 16, &effective) ||
        !pv_procfs_number(status, "CapPrm:", 16, &permitted))
        return false;
    struct pv_creds found = {.uid = (uid_t)uid, .gid = (gid_t)gid};
    for (uint64_t group; pv_cursor_number(&groups, 10, &group);)
        PV_PUSH(&found.groups, (gid_t)group);
    found.overrides = shares_user_namespace(process, tid) ? effective & OVERRIDES : 0;
    found.may_change = permitted & 1 << CAP_SETUID;
    pv_creds_release(creds);
    *creds = found;
    return true;
}

bool pv_creds_read(const struct pv_process *process, struct pv_creds *creds)
{
    return read_from(process, process->reader, creds) || read_from(process, process->pid, creds);
}

bool pv_creds_read_unless_execed(struct pv_process *process, struct pv_creds *creds)
{
    PV_AUTO(pv_creds) found = {0};
    if (!pv_creds_read(process, &found) || pv_process_has_execed(process))
        return false;
    pv_creds_release(creds);
    *creds = pv_creds_copy(&found);
    return true;
}

struct pv_creds pv_creds_of_nobody(void)
{
    return (struct pv_creds){.uid = NOBODY, .gid = NOBODY};
}

struct pv_creds pv_creds_copy(const struct pv_creds *creds)
{
    struct pv_creds copy = *creds;
    memset(&copy.groups, 0, sizeof(copy.groups));
    PV_EACH (group, &creds->groups)
        PV_PUSH(&copy.groups, *group);
    return copy;
}

void pv_creds_release(struct pv_creds *creds)
{
    PV_ARRAY_RELEASE(&creds->groups);
}

bool pv_creds_mode_allows(const struct pv_creds *creds, int fd)
{
    struct stat info;
    return fstat(fd, &info) == 0 && (info.st_uid == creds->uid || (info.st_mode & S_IROTH));
}

/* Each of these calls returns the id as it was, whether or not it succeeds. */
static struct pv_creds own_ids(void)
{
    return (struct pv_creds){.uid = (uid_t)setfsuid((uid_t)-1), .gid = (gid_t)setfsgid((gid_t)-1)};
}

/* libc's setgroups() would change every thread. */
static bool set_ids(const struct pv_creds *creds)
{
    bool has_groups = syscall(SYS_setgroups, creds->groups.count, creds->groups.items) == 0;
    setfsgid(creds->gid);
    setfsuid(creds->uid);
    struct pv_creds now = own_ids();
    /* Unprivileged, setgroups() fails. But then the target is our own user, so our groups will
     * do. */
    return now.uid == creds->uid && now.gid == creds->gid &&
           (has_groups || creds->uid == geteuid());
}

struct capabilities {
    struct __user_cap_header_struct header;
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
};

static struct capabilities own_capabilities(void)
{
    struct capabilities own = {.header.version = _LINUX_CAPABILITY_VERSION_3};
    syscall(SYS_capget, &own.header, own.sets);
    return own;
}

static bool set_capabilities(uint64_t wanted)
{
    struct capabilities own = own_capabilities();
    own.sets[0].effective = own.sets[0].permitted & (uint32_t)wanted;
    own.sets[1].effective = own.sets[1].permitted & (uint32_t)(wanted >> 32);
    return syscall(SYS_capset, &own.header, own.sets) == 0;
}

bool pv_creds_override(struct pv_creds_saved *saved, const struct pv_creds *creds)
{
    struct capabilities own = own_capabilities();
    *saved = (struct pv_creds_saved){true, own_ids(),
                                     (uint64_t)own.sets[1].effective << 32 | own.sets[0].effective};
    int count = PV_MAX(getgroups(0, NULL), 0);
    PV_RESERVE(&saved->own.groups, (size_t)count);
    count = getgroups(count, saved->own.groups.items);
    saved->own.groups.count = (size_t)PV_MAX(count, 0);
    if (set_ids(creds) && set_capabilities(creds->overrides))
        return true;
    pv_creds_saved_release(saved);
    return false;
}

void pv_creds_saved_release(struct pv_creds_saved *saved)
{
    if (!saved->is_open)
        return;
    /* Changing ids takes capabilities, and itself changes some. */
    set_capabilities(saved->capabilities);
    set_ids(&saved->own);
    set_capabilities(saved->capabilities);
    pv_creds_release(&saved->own);
    saved->is_open = false;
}
