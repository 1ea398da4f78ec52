#include "target/fs/slow_mounts.h"

#include <errno.h>
#include <sys/sysmacros.h>

#include "base/alloc.h"
#include "base/map.h"
#include "base/timed_io.h"
#include "target/fs/file_system.h"

/* Room for about 50,000 mounts. */
#define MOUNTINFO_LIMIT ((size_t)8 << 20)

enum {
    DEVICE_LIMIT = 256,    /* that a process has mapped files of; each has the mounts read again */
    PAGE_LIMIT = 16 << 10, /* that are remembered; then it starts anew */
};

struct range {
    pv_address start, end;
    uint64_t device;
};

struct pv_distant {
    bool has_mounts;
    struct pv_map devices;         /* those that were met, with whether each is distant */
    PV_ARRAY(struct range) ranges; /* in order of address */
    struct pv_map pages_read;      /* they are in memory, and nearly always stay there */
};

/* A line is: ID PARENT MAJOR:MINOR ROOT PLACE OPTIONS... - TYPE SOURCE OPTIONS */
static bool is_distant_mount(struct pv_cursor line, uint64_t *device)
{
    uint64_t id, parent, major, minor;
    if (!pv_cursor_number(&line, 10, &id) || !pv_cursor_number(&line, 10, &parent) ||
        !pv_cursor_number(&line, 10, &major) || !pv_cursor_literal(&line, ":") ||
        !pv_cursor_number(&line, 10, &minor))
        return false;
    *device = makedev(major, minor);
    for (struct pv_cursor field; pv_cursor_until(&line, ' ', &field);)
        if (pv_cursor_literal(&field, "-") && field.left == 0)
            return pv_file_system_named(line) == PV_FILE_SYSTEM_DISTANT;
    return false;
}

static struct pv_distant *distant_of(struct pv_process *process)
{
    return process->distant = process->distant ?: PV_NEW(struct pv_distant);
}

static void read_mounts(struct pv_process *process)
{
    struct pv_distant *distant = distant_of(process);
    PV_AUTO(pv_text) text = {0};
    pv_process_read_entry(process, "mountinfo", MOUNTINFO_LIMIT, &text);
    struct pv_cursor lines = pv_procfs_cursor(&text);
    for (struct pv_cursor line; pv_cursor_until(&lines, '\n', &line);) {
        uint64_t device;
        if (!is_distant_mount(line, &device))
            continue;
        distant->has_mounts = true;
        uint64_t *is_distant = pv_map_find(&distant->devices, device);
        if (is_distant)
            *is_distant = true;
    }
}

bool pv_distant_has_mounts(struct pv_process *process)
{
    if (!process->distant)
        read_mounts(process);
    return process->distant->has_mounts;
}

bool pv_distant_is_device(const struct pv_process *process, uint64_t device)
{
    const uint64_t *known =
        process->distant ? pv_map_find(&process->distant->devices, device) : NULL;
    return known && *known;
}

/* A disk has a major number, so most processes' mounts need never be read. */
static bool meet_device(struct pv_process *process, uint64_t device)
{
    if (device == 0 || major(device) != 0)
        return false;
    struct pv_map *devices = &distant_of(process)->devices;
    size_t count = devices->count;
    if (count < DEVICE_LIMIT)
        pv_map_slot(devices, device);
    return devices->count > count;
}

void pv_distant_note_mappings(struct pv_process *process, const struct pv_mappings *mappings)
{
    bool has_new_device = false;
    for (size_t i = 0; i < mappings->list.count; i++)
        has_new_device |= meet_device(process, mappings->list.items[i].device);
    if (has_new_device)
        read_mounts(process);
    struct pv_distant *distant = process->distant;
    if (!distant || !distant->has_mounts)
        return;
    distant->ranges.count = 0;
    PV_EACH (mapping, &mappings->list)
        if (pv_distant_is_device(process, mapping->device))
            PV_PUSH(&distant->ranges,
                    (struct range){mapping->start, mapping->end, mapping->device});
}

/* The range of the piece's first page that has not been read, or NULL. `notes` has them count as
 * read from now on. */
static const struct range *find_doubt(struct pv_distant *distant, struct iovec piece, bool notes)
{
    pv_address start = (pv_address)piece.iov_base, end = start + piece.iov_len;
    for (pv_address page = start & -PV_PAGE_SIZE; page < end && page + PV_PAGE_SIZE > page;
         page += PV_PAGE_SIZE) {
        size_t count = PV_COUNT_UP_TO(&distant->ranges, start, page);
        const struct range *range = count ? &distant->ranges.items[count - 1] : NULL;
        if (!range || page >= range->end || pv_map_find(&distant->pages_read, page))
            continue;
        if (!notes)
            return range;
        if (distant->pages_read.count >= PAGE_LIMIT)
            pv_map_clear(&distant->pages_read);
        pv_map_slot(&distant->pages_read, page);
    }
    return NULL;
}

struct trial {
    int task_dir;
    pid_t reader;
    struct iovec piece; /* cut to what could be read */
};

static void do_trial(void *job)
{
    struct trial *trial = job;
    PV_AUTO_FREE void *bytes = pv_alloc(trial->piece.iov_len, 1);
    struct iovec local = {bytes, trial->piece.iov_len};
    PV_AUTO(pv_memory_access) access = {0};
    ssize_t got =
        pv_memory_access_read(&access, trial->task_dir, trial->reader, &local, &trial->piece, 1);
    trial->piece.iov_len = got < 0 ? 0 : (size_t)got;
}

/* Brings its pages into memory. */
static bool can_be_read(struct pv_process *process, struct iovec piece)
{
    const struct range *range = find_doubt(process->distant, piece, false);
    if (!range)
        return true;
    struct trial trial = {process->task_dir, process->reader, piece};
    if (!pv_chore_run((struct pv_chore){range->device, do_trial, NULL, sizeof(trial)}, &trial))
        return false;
    if (trial.piece.iov_len)
        find_doubt(process->distant, trial.piece, true);
    return true;
}

ssize_t pv_distant_read_memory(struct pv_process *process, const struct iovec *local,
                               const struct iovec *remote, size_t count)
{
    size_t safe = process->distant && process->distant->ranges.count ? 0 : count;
    while (safe < count && can_be_read(process, remote[safe]))
        safe++;
    if (safe > 0)
        return pv_memory_access_read(&process->memory, process->task_dir, process->reader, local,
                                     remote, safe);
    errno = EFAULT;
    return -1;
}

void pv_distant_free(struct pv_distant *distant)
{
    if (!distant)
        return;
    pv_map_release(&distant->devices);
    PV_ARRAY_RELEASE(&distant->ranges);
    pv_map_release(&distant->pages_read);
    free(distant);
}
