#include "format/entry.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/cursor.h"
#include "base/text.h"

enum {
    MOST_LINKS = 40 /* the kernel's own limit */
};

/* Moves the entry to `path`, which is relative to the directory `start`. */
static int move_to(struct pv_entry *entry, int start, const char *path)
{
    const char *name = pv_base_name(path);
    PV_AUTO_FREE char *parent = pv_sprintf("%.*s.", (int)(name - path), path);
    int directory = openat(start, parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return errno;
    pv_entry_release(entry);
    *entry = (struct pv_entry){pv_strdup(name), directory};
    return *name ? 0 : EISDIR;
}

int pv_entry_find(struct pv_entry *entry, const char *path)
{
    int failure = move_to(entry, AT_FDCWD, path);
    for (int links = 0; !failure && pv_entry_descriptor(entry) < 0; links++) {
        char target[PATH_MAX] = "";
        if (readlinkat(entry->directory, entry->name, target, sizeof(target) - 1) < 0)
            return 0;
        failure = links < MOST_LINKS ? move_to(entry, entry->directory, target) : ELOOP;
    }
    return failure;
}

static bool is_same_file(int directory, const char *name, int fd)
{
    struct stat named, opened;
    return fstatat(directory, name, &named, AT_SYMLINK_NOFOLLOW) == 0 && fstat(fd, &opened) == 0 &&
           named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}

int pv_entry_descriptor(const struct pv_entry *entry)
{
    if (!entry->name || !is_same_file(AT_FDCWD, "/proc/self/fd", entry->directory))
        return -1;
    struct pv_cursor name = pv_cursor_over(entry->name, strlen(entry->name));
    uint64_t number = 0;
    bool is_number = pv_cursor_number(&name, 10, &number) && name.left == 0;
    return is_number && number <= INT_MAX ? (int)number : -1;
}

bool pv_entry_is_file(const struct pv_entry *entry, int fd)
{
    return is_same_file(entry->directory, entry->name, fd);
}

int pv_entry_create_beside(const struct pv_entry *entry, mode_t mode, char **name, int *fd)
{
    *name = pv_sprintf(".pitviper-%d-%" PRIx64, getpid(), (uint64_t)pv_clock_now());
    *fd = openat(entry->directory, *name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    return *fd < 0 ? errno : 0;
}

int pv_entry_probe(const struct pv_entry *entry)
{
    PV_AUTO_FD int fd = openat(entry->directory, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    if (fd >= 0)
        return 0;

    /* Not every file system has files without a name. */
    PV_AUTO_FREE char *name = NULL;
    int failure = pv_entry_create_beside(entry, 0600, &name, &fd);
    if (!failure)
        unlinkat(entry->directory, name, 0);
    return failure;
}

void pv_entry_release(struct pv_entry *entry)
{
    if (entry->name)
        close(entry->directory);
    free(entry->name);
    *entry = (struct pv_entry){0};
}
