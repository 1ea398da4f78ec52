#include "host/holders/open_file.h"

#include <fcntl.h>
#include <stdio.h>

enum {
    PATH_SIZE = 48,
    INFO_LIMIT = 64 << 10, /* about a thousand locks */
    MOUNTS_LIMIT = 4 << 20,
    /* The flags are in octal, and are read as hexadecimal. This is O_PATH. */
    ONLY_PATH = 0x10000000,
};

bool pv_open_file_read_path(struct pv_open_file *file, pid_t pid, int fd)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof(path), "/proc/%d/fd/%d", pid, fd);
    file->pid = pid;
    pv_text_cut(&file->path, 0);
    return pv_procfs_read_link(AT_FDCWD, path, &file->path);
}

bool pv_open_file_read(struct pv_open_file *file, pid_t pid, int fd)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof(path), "/proc/%d/fdinfo/%d", pid, fd);
    return pv_open_file_read_path(file, pid, fd) &&
           pv_procfs_read(AT_FDCWD, path, INFO_LIMIT, &file->info);
}

void pv_open_file_release(struct pv_open_file *file)
{
    pv_text_release(&file->path);
    pv_text_release(&file->info);
}

static uint64_t number_of(const struct pv_open_file *file, const char *key)
{
    uint64_t number;
    return pv_procfs_number(pv_procfs_cursor(&file->info), key, 10, &number) ? number : 0;
}

/* Of its file system, or 0. */
static uint64_t device_of(const struct pv_open_file *file)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof(path), "/proc/%d/mountinfo", file->pid);
    PV_AUTO(pv_text) mounts = {0};
    if (!pv_procfs_read(AT_FDCWD, path, MOUNTS_LIMIT, &mounts))
        return 0;
    uint64_t wanted = number_of(file, "mnt_id:"), mount, parent, major, minor;
    for (struct pv_cursor rest = pv_procfs_cursor(&mounts), line;
         pv_cursor_until(&rest, '\n', &line);)
        if (pv_cursor_number(&line, 10, &mount) && mount == wanted &&
            pv_cursor_number(&line, 10, &parent) && pv_cursor_number(&line, 10, &major) &&
            pv_cursor_literal(&line, ":") && pv_cursor_number(&line, 10, &minor))
            return major << 32 | minor;
    return 0;
}

/* Before Linux 5.14 the inode is not given. Within one mount of btrfs it is not unique. */
bool pv_open_file_is_same(const struct pv_open_file *a, const struct pv_open_file *b)
{
    uint64_t inode = number_of(a, "ino:");
    if (inode != number_of(b, "ino:"))
        return false;
    if (number_of(a, "mnt_id:") == number_of(b, "mnt_id:")) {
        struct pv_cursor path = pv_procfs_cursor(&a->path);
        return strcmp(pv_text_string(&a->path), pv_text_string(&b->path)) == 0 &&
               (inode || !pv_cursor_literal_at_end(&path, " (deleted)"));
    }
    uint64_t device = inode ? device_of(a) : 0;
    return device && device == device_of(b);
}

int pv_open_file_access(const struct pv_open_file *file)
{
    uint64_t flags;
    if (!pv_procfs_number(pv_procfs_cursor(&file->info), "flags:", 16, &flags) ||
        (flags & ONLY_PATH))
        return -1;
    return (int)(flags & O_ACCMODE);
}

static bool take_word(struct pv_cursor *line, const char *word)
{
    pv_cursor_skip_blanks(line);
    return pv_cursor_literal(line, word);
}

static bool skip_word(struct pv_cursor *line)
{
    struct pv_cursor word;
    pv_cursor_skip_blanks(line);
    return pv_cursor_until(line, ' ', &word);
}

/* Such as "1: POSIX  ADVISORY  WRITE 359 00:13:11691 0 EOF". */
static bool parse_lock(struct pv_cursor line, struct pv_file_lock *lock)
{
    static const char *const kinds[] = {[PV_FILE_LOCK_FLOCK] = "FLOCK",
                                        [PV_FILE_LOCK_POSIX] = "POSIX",
                                        [PV_FILE_LOCK_OFD] = "OFDLCK"};
    size_t kind = 0;
    if (!skip_word(&line))
        return false;
    while (kind < PV_COUNT(kinds) && !take_word(&line, kinds[kind]))
        kind++;
    if (kind == PV_COUNT(kinds) || !skip_word(&line))
        return false;
    *lock = (struct pv_file_lock){kind, take_word(&line, "WRITE"), .last = UINT64_MAX};
    uint64_t taker = 0;
    if ((!lock->is_exclusive && !take_word(&line, "READ")) ||
        (!pv_cursor_number(&line, 10, &taker) && !skip_word(&line)))
        return false;
    lock->taker = (pid_t)taker;
    return skip_word(&line) && pv_cursor_number(&line, 10, &lock->first) &&
           (take_word(&line, "EOF") || pv_cursor_number(&line, 10, &lock->last));
}

bool pv_open_file_next_lock(struct pv_cursor *info, struct pv_file_lock *lock)
{
    for (struct pv_cursor line; pv_cursor_until(info, '\n', &line);)
        if (pv_cursor_literal(&line, "lock:") && parse_lock(line, lock))
            return true;
    return false;
}
