/* What /proc tells of one descriptor of any process. The file itself is never touched, as its file
 * system might hang. */
#pragma once

#include "target/procfs.h"

/* All zeros is ready to be read. */
struct pv_open_file {
    pid_t pid;
    struct pv_text path; /* or "pipe:[INODE]" and the like */
    struct pv_text info; /* its fdinfo */
};

/* False if the descriptor is closed, or may not be seen. The second reads `info` as well. */
bool pv_open_file_read_path(struct pv_open_file *file, pid_t pid, int fd);
bool pv_open_file_read(struct pv_open_file *file, pid_t pid, int fd);
void pv_open_file_release(struct pv_open_file *file);

bool pv_open_file_is_same(const struct pv_open_file *a, const struct pv_open_file *b);

/* O_RDONLY, O_WRONLY or O_RDWR; or -1 if it serves for neither. */
int pv_open_file_access(const struct pv_open_file *file);

enum pv_file_lock_kind {
    PV_FILE_LOCK_FLOCK,
    PV_FILE_LOCK_POSIX, /* belongs to a process, and the others to an open file */
    PV_FILE_LOCK_OFD,
};

struct pv_file_lock {
    enum pv_file_lock_kind kind;
    bool is_exclusive;
    pid_t taker;          /* 0 if it is not known */
    uint64_t first, last; /* bytes */
};

/* Takes the next lock that is held through the descriptor from a cursor over its `info`. */
bool pv_open_file_next_lock(struct pv_cursor *info, struct pv_file_lock *lock);
