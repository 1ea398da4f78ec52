#include "target/fs/file_system.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include "base/scope.h"

/* Magic numbers are spelled out where older versions of linux/magic.h lack them. */
static const struct {
    const char *name; /* how the type starts, as with nfs4 and fuse.sshfs */
    uint32_t magic;
    enum pv_file_system kind;
} known[] = {
    {"fuse", 0x65735546, PV_FILE_SYSTEM_NETWORK},
    {"virtiofs", 0x65735546, PV_FILE_SYSTEM_NETWORK},
    {"nfs", NFS_SUPER_MAGIC, PV_FILE_SYSTEM_NETWORK},
    {"cifs", 0xff534d42, PV_FILE_SYSTEM_NETWORK},
    {"smb3", 0xfe534d42, PV_FILE_SYSTEM_NETWORK},
    {"ceph", 0x00c36400, PV_FILE_SYSTEM_NETWORK},
    {"9p", V9FS_MAGIC, PV_FILE_SYSTEM_NETWORK},
    {"afs", AFS_FS_MAGIC, PV_FILE_SYSTEM_NETWORK},
    {"proc", PROC_SUPER_MAGIC, PV_FILE_SYSTEM_KERNEL},
    {"sysfs", SYSFS_MAGIC, PV_FILE_SYSTEM_KERNEL},
    {"debugfs", DEBUGFS_MAGIC, PV_FILE_SYSTEM_KERNEL},
    {"tracefs", TRACEFS_MAGIC, PV_FILE_SYSTEM_KERNEL},
    {"securityfs", SECURITYFS_MAGIC, PV_FILE_SYSTEM_KERNEL},
    {"selinuxfs", SELINUX_MAGIC, PV_FILE_SYSTEM_KERNEL},
    {"efivarfs", EFIVARFS_MAGIC, PV_FILE_SYSTEM_KERNEL},
    {"pstore", PSTOREFS_MAGIC, PV_FILE_SYSTEM_KERNEL},
    {"cgroup2", CGROUP2_SUPER_MAGIC, PV_FILE_SYSTEM_KERNEL},
    {"cgroup", CGROUP_SUPER_MAGIC, PV_FILE_SYSTEM_KERNEL},
    {"bpf", BPF_FS_MAGIC, PV_FILE_SYSTEM_KERNEL},
};

enum pv_file_system pv_file_system_of(int fd)
{
    struct statfs system;
    /* Only a network file system makes this fail. */
    if (fstatfs(fd, &system) != 0)
        return PV_FILE_SYSTEM_NETWORK;
    for (size_t i = 0; i < PV_COUNT(known); i++)
        if (known[i].magic == (uint32_t)system.f_type)
            return known[i].kind;
    return PV_FILE_SYSTEM_LOCAL;
}

enum pv_file_system pv_file_system_named(struct pv_cursor type)
{
    /* These two are the kernel's own, and are on many hosts. */
    if (pv_cursor_literal(&type, "fusectl") || pv_cursor_literal(&type, "nfsd"))
        return PV_FILE_SYSTEM_KERNEL;
    for (size_t i = 0; i < PV_COUNT(known); i++)
        if (pv_cursor_literal(&type, known[i].name))
            return known[i].kind;
    return PV_FILE_SYSTEM_LOCAL;
}
