#include "target/fs/network_mounts.h"

#include <errno.h>
#include <sys/sysmacros.h>

#include "base/alloc.h"
#include "base/map.h"
#include "base/timed_io.h"
#include "target/fs/file_system.h"

/* Room for about 50,000 mounts. */
#define MOUNTINFO_LIMIT ((size_t)8 << 20)

enum {
    DEVICE_LIMIT = 256,    /* in one process; each new one has mountinfo read again */
    PAGE_LIMIT = 16 << 10, /* in `pages_read`, which is then emptied */
};

struct range {
    pv_address start, end;
    uint64_t device;
};

struct pv_network_mounts {
    bool has_mounts;
    struct pv_map devices;         /* each that was seen, to whether it is a network mount */
    PV_ARRAY(struct range) ranges; /* in order of address */
    struct pv_map pages_read;      /* so resident, and nearly always still so */
};

/* A line is: ID PARENT MAJOR:MINOR ROOT PLACE OPTIONS... - TYPE SOURCE OPTIONS */
static bool is_network_mount(struct pv_cursor line, uint64_t *device)
{
    uint64_t id, parent, major, minor;
    if (!pv_cursor_number(&line, 10, &id) || !pv_cursor_number(&line, 10, &parent) ||
        !pv_cursor_number(&line, 10, &major) || !pv_cursor_literal(&line, ":") ||
        !pv_cursor_number(&line, 10, &minor))
        return false;
    *device = makedev(major, minor);
    for (struct pv_cursor field; pv_cursor_until(&line, ' ', &field);)
        if (pv_cursor_literal(&field, "-") && field.left == 0)
            return pv_file_system_named(line) == PV_FILE_SYSTEM_NETWORK;
    return false;
}

static struct pv_network_mounts *network_mounts_of(struct pv_process *process)
{
    return process->network_mounts = process->network_mounts ?: PV_NEW(struct pv_network_mounts);
}

static void read_mounts(struct pv_process *process)
{
    struct pv_network_mounts *network_mounts = network_mounts_of(process);
    PV_AUTO(pv_text) text = {0};
    pv_process_read_entry(process, "mountinfo", MOUNTINFO_LIMIT, &text);
    struct pv_cursor lines = pv_procfs_cursor(&text);
    for (struct pv_cursor line; pv_cursor_until(&lines, '\n', &line);) {
        uint64_t device;
        if (!is_network_mount(line, &device))
            continue;
        network_mounts->has_mounts = true;
        uint64_t *is_network = pv_map_find(&network_mounts->devices, device);
        if (is_network)
            *is_network = true;
    }
}

bool pv_network_mounts_any(struct pv_process *process)
{
    if (!process->network_mounts)
        read_mounts(process);
    return process->network_mounts->has_mounts;
}

bool pv_network_mounts_has_device(const struct pv_process *process, uint64_t device)
{
    const uint64_t *known =
        process->network_mounts ? pv_map_find(&process->network_mounts->devices, device) : NULL;
    return known && *known;
}

/* True if the device is new. Network file systems have major number 0 and disks do not, so most
 * processes' mountinfo is never read. */
static bool add_device(struct pv_process *process, uint64_t device)
{
    if (device == 0 || major(device) != 0)
        return false;
    struct pv_map *devices = &network_mounts_of(process)->devices;
    size_t count = devices->count;
    if (count < DEVICE_LIMIT)
        pv_map_slot(devices, device);
    return devices->count > count;
}

void pv_network_mounts_note_mappings(struct pv_process *process, const struct pv_mappings *mappings)
{
    bool has_new_device = false;
    for (size_t i = 0; i < mappings->list.count; i++)
        has_new_device |= add_device(process, mappings->list.items[i].device);
    if (has_new_device)
        read_mounts(process);
    struct pv_network_mounts *network_mounts = process->network_mounts;
    if (!network_mounts || !network_mounts->has_mounts)
        return;
    network_mounts->ranges.count = 0;
    PV_EACH (mapping, &mappings->list)
        if (pv_network_mounts_has_device(process, mapping->device))
            PV_PUSH(&network_mounts->ranges,
                    (struct range){mapping->start, mapping->end, mapping->device});
}

/* The range that holds the piece's first unread page, or NULL. With `marks_read`, it instead marks
 * all those pages as read. */
static const struct range *find_unread_page(struct pv_network_mounts *network_mounts,
                                            struct iovec piece, bool marks_read)
{
    pv_address start = (pv_address)piece.iov_base, end = start + piece.iov_len;
    for (pv_address page = start & -PV_PAGE_SIZE; page < end && page + PV_PAGE_SIZE > page;
         page += PV_PAGE_SIZE) {
        size_t count = PV_COUNT_UP_TO(&network_mounts->ranges, start, page);
        const struct range *range = count ? &network_mounts->ranges.items[count - 1] : NULL;
        if (!range || page >= range->end || pv_map_find(&network_mounts->pages_read, page))
            continue;
        if (!marks_read)
            return range;
        if (network_mounts->pages_read.count >= PAGE_LIMIT)
            pv_map_clear(&network_mounts->pages_read);
        pv_map_slot(&network_mounts->pages_read, page);
    }
    return NULL;
}

struct prefault {
    int task_dir;
    pid_t reader;
    struct iovec piece; /* cut to what could be read */
};

static void do_prefault(void *job)
{
    struct prefault *prefault = job;
    PV_AUTO_FREE void *bytes = pv_alloc(prefault->piece.iov_len, 1);
    struct iovec local = {bytes, prefault->piece.iov_len};
    PV_AUTO(pv_memory_access) access = {0};
    ssize_t got = pv_memory_access_read(&access, prefault->task_dir, prefault->reader, &local,
                                        &prefault->piece, 1);
    prefault->piece.iov_len = got < 0 ? 0 : (size_t)got;
}

/* Faults the piece's pages in through timed I/O. False on a timeout. */
static bool can_be_read(struct pv_process *process, struct iovec piece)
{
    const struct range *range = find_unread_page(process->network_mounts, piece, false);
    if (!range)
        return true;
    /* The process alone may hang, and its file system is not to be blamed for that. */
    if (!pv_memory_access_answers(&process->memory, process->task_dir, process->reader))
        return false;
    struct prefault prefault = {process->task_dir, process->reader, piece};
    if (!pv_timed_io_run((struct pv_timed_io){range->device, do_prefault, NULL, sizeof(prefault)},
                         &prefault))
        return false;
    if (prefault.piece.iov_len)
        find_unread_page(process->network_mounts, prefault.piece, true);
    return true;
}

ssize_t pv_network_mounts_read_memory(struct pv_process *process, const struct iovec *local,
                                      const struct iovec *remote, size_t count)
{
    size_t safe = process->network_mounts && process->network_mounts->ranges.count ? 0 : count;
    while (safe < count && can_be_read(process, remote[safe]))
        safe++;
    if (safe > 0)
        return pv_memory_access_read(&process->memory, process->task_dir, process->reader, local,
                                     remote, safe);
    errno = pv_process_is_hung(process) ? ETIMEDOUT : EFAULT;
    return -1;
}

void pv_network_mounts_free(struct pv_network_mounts *network_mounts)
{
    if (!network_mounts)
        return;
    pv_map_release(&network_mounts->devices);
    PV_ARRAY_RELEASE(&network_mounts->ranges);
    pv_map_release(&network_mounts->pages_read);
    free(network_mounts);
}
