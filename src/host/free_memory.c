#include "host/free_memory.h"

#include <fcntl.h>

#include "host/cgroups.h"
#include "target/procfs.h"

enum {
    FILE_LIMIT = 16 << 10
};

/* The files of versions 2 and 1. */
static const struct hierarchy {
    const char *limit, *usage;
    const char *cached[2]; /* in memory.stat */
} hierarchies[] = {
    {"memory.max", "memory.current", {"inactive_file ", "active_file "}},
    {"memory.limit_in_bytes",
     "memory.usage_in_bytes",
     {"total_inactive_file ", "total_active_file "}},
};

struct pv_memory_cgroup {
    const struct hierarchy *hierarchy;
    int directory;
    uint64_t limit;
};

static bool read_number(int directory, const char *name, uint64_t *number)
{
    PV_AUTO(pv_text) text = {0};
    if (!pv_procfs_read(directory, name, FILE_LIMIT, &text))
        return false;
    struct pv_cursor file = pv_procfs_cursor(&text);
    return pv_cursor_number(&file, 10, number);
}

/* In version 2, a cgroup without a limit has "max". */
static void add_cgroup(void *context, const char *path)
{
    struct pv_free_memory *memory = context;
    PV_AUTO_FD int directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    uint64_t limit;
    for (size_t i = 0; directory >= 0 && i < PV_COUNT(hierarchies); i++)
        if (read_number(directory, hierarchies[i].limit, &limit))
            PV_PUSH(&memory->cgroups,
                    (struct pv_memory_cgroup){&hierarchies[i], pv_take_fd(&directory), limit});
}

void pv_free_memory_open(struct pv_free_memory *memory)
{
    *memory = (struct pv_free_memory){0};
    PV_AUTO(pv_text) membership = {0};
    if (pv_procfs_read(AT_FDCWD, "/proc/self/cgroup", PV_CGROUPS_LIMIT, &membership))
        pv_cgroups_visit(pv_procfs_cursor(&membership), "memory", add_cgroup, memory);
}

static uint64_t read_cgroup(const struct pv_memory_cgroup *cgroup)
{
    const struct hierarchy *hierarchy = cgroup->hierarchy;
    PV_AUTO(pv_text) stat = {0};
    uint64_t usage = 0, cached;
    read_number(cgroup->directory, hierarchy->usage, &usage);
    pv_procfs_read(cgroup->directory, "memory.stat", FILE_LIMIT, &stat);
    for (size_t i = 0; i < PV_COUNT(hierarchy->cached); i++)
        if (pv_procfs_number(pv_procfs_cursor(&stat), hierarchy->cached[i], 10, &cached))
            usage -= PV_MIN(usage, cached);
    return cgroup->limit - PV_MIN(cgroup->limit, usage);
}

uint64_t pv_free_memory_read(const struct pv_free_memory *memory)
{
    PV_AUTO(pv_text) host = {0};
    uint64_t least = UINT64_MAX, kibibytes;
    if (pv_procfs_read(AT_FDCWD, "/proc/meminfo", FILE_LIMIT, &host) &&
        pv_procfs_number(pv_procfs_cursor(&host), "MemAvailable:", 10, &kibibytes))
        least = kibibytes << 10;
    PV_EACH (cgroup, &memory->cgroups) {
        uint64_t left = read_cgroup(cgroup);
        least = PV_MIN(least, left);
    }
    return least;
}

void pv_free_memory_release(struct pv_free_memory *memory)
{
    PV_EACH (cgroup, &memory->cgroups)
        close(cgroup->directory);
    PV_ARRAY_RELEASE(&memory->cgroups);
}
