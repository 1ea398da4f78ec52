/* Reads and parses the small text files of /proc. Each read has a size limit, and a failed one
 * leaves its cause in errno: ETIMEDOUT if the process hangs (target/hang.h). */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/cursor.h"
#include "base/text.h"
#include "target/address.h"

/* As openat(), with O_CLOEXEC. */
int pv_procfs_open(int dir, const char *path, int flags);

/* A file may stay open between samples if its descriptor is below this. The rest are left for
 * what cannot do without one. */
int pv_procfs_kept_fd_limit(void);

/* Replaces `text` with the file `path` under the directory `dir`, or its first `limit` bytes. */
bool pv_procfs_read(int dir, const char *path, size_t limit, struct pv_text *text);

/* The same for a file that is open, and cannot hang. */
bool pv_procfs_read_rest(int fd, size_t limit, struct pv_text *text);

/* The same for the target of a link. */
bool pv_procfs_read_link(int dir, const char *path, struct pv_text *text);

static inline struct pv_cursor pv_procfs_cursor(const struct pv_text *text)
{
    return pv_cursor_over(pv_text_string(text), pv_text_length(text));
}

/* In a file of "Key: value" lines, such as `status`, finds what follows `key`, colon included. */
bool pv_procfs_field(struct pv_cursor file, const char *key, struct pv_cursor *value);
bool pv_procfs_number(struct pv_cursor file, const char *key, unsigned base, uint64_t *number);

/* The last decimal number of such a line: the id in the innermost namespace for "NSpid:", and the
 * file system id for "Uid:". */
bool pv_procfs_last_number(struct pv_cursor file, const char *key, uint64_t *number);

/* The value of an entry such as AT_PHDR in an `auxv` file, or 0. */
uint64_t pv_procfs_auxiliary(struct pv_cursor vector, uint64_t type);

/* A `status` file is far smaller, unless its user is in thousands of groups. */
#define PV_PROCFS_STATUS_LIMIT ((size_t)1 << 20)

/* A `cgroup` file has a path of up to 4 KB for each of a dozen controllers. */
#define PV_CGROUPS_LIMIT ((size_t)64 << 10)

/* The kernel keeps 15 bytes of a thread's name. */
#define PV_THREAD_NAME_SIZE 16

/* The fields of a `stat` file that pitviper uses. */
struct pv_stat {
    char name[PV_THREAD_NAME_SIZE];
    char state; /* R, S, D, T, t, Z, X, ... */
    pid_t parent;
    bool is_exiting;
    bool is_kernel_thread;
    bool forked_without_exec;
    pv_address stack_start;          /* the upper end of the first thread's stack */
    uint64_t faults;                 /* minor and major page faults so far */
    uint64_t user_time, kernel_time; /* in hundredths of a second */
    uint64_t start_time;             /* since boot, in the same unit */
    int cpu;                         /* on which it runs, or last ran */
};

bool pv_procfs_parse_stat(struct pv_cursor file, struct pv_stat *stat);
bool pv_procfs_read_stat(int dir, const char *path, struct pv_stat *stat);

/* The fields of a thread's `sched` file that pitviper uses. Times are in nanoseconds. */
struct pv_sched {
    uint64_t last_ran; /* se.exec_start, on its CPU's task clock (host/task_clock.h) */
    uint64_t runtime;
    uint64_t migrations;
    uint64_t switches; /* context switches off a CPU */
    uint64_t sleeps;   /* the voluntary ones among them */
};

/* Those fields lie within this many bytes of the start, even with kernel.sched_schedstats, which
 * adds thirty lines. */
#define PV_PROCFS_SCHED_SIZE 4096

bool pv_procfs_parse_sched(struct pv_cursor file, struct pv_sched *sched);

/* Cuts the next function's name out of the text of a thread's `stack` file, whose lines are as
 * "[<0>] do_wait+0x5d/0x130". NULL after the last. */
char *pv_procfs_next_kernel_frame(char **rest);

/* Calls `visit` for each entry of the open directory whose name is a number. */
bool pv_procfs_list(int dir, void (*visit)(void *context, pid_t id), void *context);
