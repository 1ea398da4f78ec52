#include "target/procfs.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>

#include "base/watched/watched.h"
#include "target/hang.h"

/* Positions in `stat`, counted from 1 as in proc(5). */
enum {
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_MINOR_FAULTS = 10,
    STAT_MAJOR_FAULTS = 12,
    STAT_USER_TIME = 14,
    STAT_KERNEL_TIME = 15,
    STAT_START_TIME = 22,
    STAT_STACK_START = 28,
    STAT_CPU = 39,
    STAT_LIMIT = 4096,
};

/* The kernel's PF_* flags. */
enum {
    FLAG_EXITING = 0x4,
    FLAG_FORKED_WITHOUT_EXEC = 0x40,
    FLAG_KERNEL_THREAD = 0x200000,
};

enum {
    RESERVED_FDS = 16
};

int pv_procfs_kept_fd_limit(void)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    return (int)PV_MIN(files.rlim_cur / 2, (rlim_t)INT_MAX) - RESERVED_FDS;
}

int pv_procfs_open(int dir, const char *path, int flags)
{
    return pv_watched_openat(pv_hang_key_of_path(path), dir, path, flags | O_CLOEXEC);
}

/* A file that has no key may be a pipe. */
static bool read_all(uint64_t key, int fd, size_t limit, struct pv_text *text)
{
    pv_text_cut(text, 0);
    for (size_t done; (done = pv_text_length(text)) < limit;) {
        char block[4096];
        size_t size = PV_MIN(sizeof(block), limit - done);
        ssize_t got =
            key ? pv_watched_pread(key, fd, block, size, (off_t)done) : read(fd, block, size);
        if (got <= 0)
            return got == 0;
        pv_text_add_bytes(text, block, (size_t)got);
    }
    return true;
}

bool pv_procfs_read(int dir, const char *path, size_t limit, struct pv_text *text)
{
    pv_text_cut(text, 0);
    PV_AUTO_FD int fd = pv_procfs_open(dir, path, O_RDONLY);
    return fd >= 0 && read_all(pv_hang_key_of_path(path), fd, limit, text);
}

bool pv_procfs_read_rest(int fd, size_t limit, struct pv_text *text)
{
    return read_all(0, fd, limit, text);
}

bool pv_procfs_read_link(int dir, const char *path, struct pv_text *text)
{
    char target[PATH_MAX];
    ssize_t length =
        pv_watched_readlinkat(pv_hang_key_of_path(path), dir, path, target, sizeof(target));
    pv_text_cut(text, 0);
    if (length < 0)
        return false;
    pv_text_add_bytes(text, target, (size_t)length);
    return true;
}

bool pv_procfs_field(struct pv_cursor file, const char *key, struct pv_cursor *value)
{
    while (pv_cursor_until(&file, '\n', value))
        if (pv_cursor_literal(value, key))
            return true;
    return false;
}

bool pv_procfs_number(struct pv_cursor file, const char *key, unsigned base, uint64_t *number)
{
    struct pv_cursor value;
    return pv_procfs_field(file, key, &value) && pv_cursor_number(&value, base, number);
}

bool pv_procfs_last_number(struct pv_cursor file, const char *key, uint64_t *number)
{
    struct pv_cursor value;
    if (!pv_procfs_field(file, key, &value) || !pv_cursor_number(&value, 10, number))
        return false;
    while (pv_cursor_number(&value, 10, number)) {
    }
    return true;
}

/* The name may hold anything, so it ends at the file's last parenthesis. */
static bool parse_name(struct pv_cursor *file, char *name)
{
    struct pv_cursor id;
    if (!pv_cursor_until(file, '(', &id))
        return false;
    const uint8_t *end = memrchr(file->next, ')', file->left);
    if (!end)
        return false;
    size_t length = (size_t)(end - file->next);
    return pv_cursor_read_at(*file, 0, name, PV_MIN(length, (size_t)PV_THREAD_NAME_SIZE - 1)) &&
           pv_cursor_skip(file, length) && pv_cursor_literal(file, ") ");
}

bool pv_procfs_parse_stat(struct pv_cursor file, struct pv_stat *stat)
{
    *stat = (struct pv_stat){0};
    if (!parse_name(&file, stat->name) || !PV_CURSOR_GET(&file, &stat->state))
        return false;
    uint64_t fields[STAT_CPU + 1];
    for (int i = STAT_PARENT; i <= STAT_CPU; i++) {
        /* None of the fields that are used is ever negative. */
        pv_cursor_literal(&file, " -");
        if (!pv_cursor_number(&file, 10, &fields[i]))
            return false;
    }
    stat->parent = (pid_t)fields[STAT_PARENT];
    /* gVisor gives no flags. */
    stat->is_exiting =
        fields[STAT_FLAGS] & FLAG_EXITING || stat->state == 'Z' || stat->state == 'X';
    stat->is_kernel_thread = fields[STAT_FLAGS] & FLAG_KERNEL_THREAD;
    stat->forked_without_exec = fields[STAT_FLAGS] & FLAG_FORKED_WITHOUT_EXEC;
    stat->stack_start = fields[STAT_STACK_START];
    stat->faults = fields[STAT_MINOR_FAULTS] + fields[STAT_MAJOR_FAULTS];
    stat->user_time = fields[STAT_USER_TIME];
    stat->kernel_time = fields[STAT_KERNEL_TIME];
    stat->start_time = fields[STAT_START_TIME];
    stat->cpu = (int)fields[STAT_CPU];
    return true;
}

bool pv_procfs_read_stat(int dir, const char *path, struct pv_stat *stat)
{
    PV_AUTO(pv_text) text = {0};
    return pv_procfs_read(dir, path, STAT_LIMIT, &text) &&
           pv_procfs_parse_stat(pv_procfs_cursor(&text), stat);
}

/* A line is "KEY : NUMBER". A time is in milliseconds with six decimals. */
static bool parse_sched_field(struct pv_cursor file, const char *key, uint64_t *number)
{
    const uint64_t millisecond = 1000000;
    struct pv_cursor value, padding;
    if (!pv_procfs_field(file, key, &value) || !pv_cursor_until(&value, ':', &padding) ||
        !pv_cursor_number(&value, 10, number))
        return false;
    uint64_t decimals;
    if (pv_cursor_literal(&value, ".") && pv_cursor_number(&value, 10, &decimals))
        *number = *number * millisecond + decimals;
    return true;
}

bool pv_procfs_parse_sched(struct pv_cursor file, struct pv_sched *sched)
{
    /* It starts with the thread's name, which could pass for a field. */
    return pv_cursor_skip(&file, PV_THREAD_NAME_SIZE) &&
           parse_sched_field(file, "se.exec_start ", &sched->last_ran) &&
           parse_sched_field(file, "se.sum_exec_runtime ", &sched->runtime) &&
           parse_sched_field(file, "se.nr_migrations ", &sched->migrations) &&
           parse_sched_field(file, "nr_switches ", &sched->switches) &&
           parse_sched_field(file, "nr_voluntary_switches ", &sched->sleeps);
}

bool pv_procfs_list(int dir, void (*visit)(void *context, pid_t id), void *context)
{
    if (lseek(dir, 0, SEEK_SET) < 0)
        return false;
    _Alignas(struct dirent64) char block[32 * 1024];
    ssize_t size;
    while ((size = getdents64(dir, block, sizeof(block))) > 0) {
        for (ssize_t at = 0; at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(block + at);
            struct pv_cursor name = pv_cursor_over(entry->d_name, strlen(entry->d_name));
            uint64_t id;
            if (pv_cursor_number(&name, 10, &id))
                visit(context, (pid_t)id);
            at += entry->d_reclen;
        }
    }
    return size == 0;
}

uint64_t pv_procfs_auxiliary(struct pv_cursor vector, uint64_t type)
{
    for (Elf64_auxv_t entry; PV_CURSOR_GET(&vector, &entry) && entry.a_type != AT_NULL;)
        if (entry.a_type == type)
            return entry.a_un.a_val;
    return 0;
}

char *pv_procfs_next_kernel_frame(char **rest)
{
    char *line = strsep(rest, "\n");
    strsep(&line, " ");
    return strsep(&line, "+");
}
