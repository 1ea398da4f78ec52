#include "format/spool.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/cursor.h"

enum {
    /* Far more than a week of the shortest intervals. */
    ENTRY_LIMIT = 1 << 20
};

const char *pv_spool_name(uint64_t time, char name[PV_SPOOL_NAME_SIZE])
{
    snprintf(name, PV_SPOOL_NAME_SIZE, "%" PRIu64 ".pitviper", time);
    return name;
}

const char *pv_spool_checkpoint_name(uint64_t time, char name[PV_SPOOL_NAME_SIZE])
{
    snprintf(name, PV_SPOOL_NAME_SIZE, "%" PRIu64 ".sent", time);
    return name;
}

bool pv_spool_remove(int directory, uint64_t time)
{
    char name[PV_SPOOL_NAME_SIZE];
    bool is_removed = unlinkat(directory, pv_spool_name(time, name), 0) == 0;
    if (is_removed || errno == ENOENT)
        unlinkat(directory, pv_spool_checkpoint_name(time, name), 0);
    return is_removed;
}

static void consider(struct pv_spool_listing *spool, int directory, const char *name)
{
    struct pv_cursor text = pv_cursor_over(name, strlen(name));
    char expected[PV_SPOOL_NAME_SIZE];
    uint64_t time;
    struct stat facts;
    if (!pv_cursor_number(&text, 10, &time) || strcmp(name, pv_spool_name(time, expected)) != 0 ||
        fstatat(directory, name, &facts, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(facts.st_mode))
        return;
    PV_PUSH(&spool->files, (struct pv_spooled){time, (uint64_t)facts.st_size});
    spool->bytes += (uint64_t)facts.st_size;
}

static int compare_times(const void *left, const void *right)
{
    return PV_COMPARE(((const struct pv_spooled *)left)->time,
                      ((const struct pv_spooled *)right)->time);
}

bool pv_spool_list(struct pv_spool_listing *spool, int directory)
{
    spool->files.count = spool->bytes = 0;
    PV_AUTO_FD int fd = openat(directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing)
        return false;
    pv_take_fd(&fd);
    const struct dirent *entry;
    for (int count = 0; count < ENTRY_LIMIT && (entry = readdir(listing)); count++)
        consider(spool, directory, entry->d_name);
    closedir(listing);
    PV_SORT(&spool->files, compare_times);
    return true;
}

void pv_spool_listing_release(struct pv_spool_listing *spool)
{
    PV_ARRAY_RELEASE(&spool->files);
}
