/* A target process: its identity, and the handles through which it is read. It may be alive or a
 * core.
 *
 * Its files in /proc are reached through an open directory, so after the pid is reused those reads
 * fail rather than see another process. The caller frees it with pv_process_free(). */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/text.h"
#include "target/memory/memory_access.h"
#include "target/procfs.h"

#define PV_AT_RANDOM_SIZE 16

struct pv_core;
struct pv_network_mounts;
struct pv_passive;

struct pv_process {
    const struct pv_core *core; /* read in place of the process; NULL for a live one */
    pid_t pid;
    pid_t reader; /* a live thread to read through, as the main one may have exited */
    int task_dir; /* /proc/PID/task */
    struct pv_memory_access memory;
    struct pv_passive *passive; /* serves its reads, if set: see target/memory/passive.h */
    bool in_other_pid_namespace;
    char name[PV_THREAD_NAME_SIZE];           /* its comm, when it was opened */
    struct pv_network_mounts *network_mounts; /* see target/fs/network_mounts.h; may be NULL */

    /* These describe the program that it runs. pv_process_read_exec_info() renews them after an
     * exec. */
    pv_address program_headers; /* of the executable */
    pv_address stack_start;
    bool forked_without_exec;
    pv_address at_random_address;
    uint8_t at_random[PV_AT_RANDOM_SIZE]; /* the AT_RANDOM bytes, new at each exec */
};

/* `id` may be any thread of the process. Fails with PV_GONE if there is no such process or it is
 * a zombie, with PV_UNSUPPORTED for a kernel thread, and with PV_DENIED without ptrace access. */
PV_MUST_CHECK struct pv_error *pv_process_open(pid_t id, struct pv_process **process);

/* The same, but it is read through /proc/PID/mem, which is slower and pins no page. */
PV_MUST_CHECK struct pv_error *pv_process_open_unpinned(pid_t id, struct pv_process **process);

/* For an id that has no entry in /proc: PV_GONE, or PV_DENIED if the entry is only hidden. */
PV_FAILURE struct pv_error *pv_process_not_listed(pid_t id);

/* The core must outlive it. */
struct pv_process *pv_process_open_core(const struct pv_core *core);
/* Opens a process only for its files in /proc, which takes no ptrace access and cannot fail. With a
 * `name`, it is instead a placeholder for a process that has ended. */
struct pv_process *pv_process_open_opaque(pid_t pid, const char *name);

void pv_process_free(struct pv_process *process);
PV_DEFINE_AUTO_PTR(pv_process)

/* Whether it has called exec since it was opened, or since pv_process_read_exec_info(). Also true
 * once it has ended, and while it is hung. */
bool pv_process_has_execed(struct pv_process *process);

/* The same, but a hung process that had been read is taken to be as it was. */
bool pv_process_has_surely_execed(struct pv_process *process);

/* Whether a read of it has timed out and not yet returned (target/hang.h). Until it does, others
 * fail at once, so nothing may be concluded from their failing. */
bool pv_process_is_hung(const struct pv_process *process);
PV_FAILURE struct pv_error *pv_process_hang_error(const struct pv_process *process);

/* Fails with PV_GONE, with PV_DENIED, or with PV_ABSENT in mid-exec or while it is hung. */
PV_MUST_CHECK struct pv_error *pv_process_read_exec_info(struct pv_process *process);

/* Moves `reader` to a live thread. False if there is none. */
bool pv_process_find_reader(struct pv_process *process);

/* These open, read or readlink /proc/PID/task/READER/`name`, and set errno on failure. A core has
 * only "root" to open, "cmdline" to read, and the link "exe". */
int pv_process_open_entry(struct pv_process *process, const char *name, int flags);
bool pv_process_read_entry(struct pv_process *process, const char *name, size_t limit,
                           struct pv_text *text);
bool pv_process_read_link(struct pv_process *process, const char *name, struct pv_text *text);

/* Renews `name`. False if the process has gone. */
bool pv_process_read_name(struct pv_process *process);

/* Its RSS, and the part of that in files and shared memory. False once it has ended. `text` is
 * scratch space. */
bool pv_process_read_resident(struct pv_process *process, struct pv_text *text, uint64_t *bytes,
                              uint64_t *of_files);

/* Its arguments joined by spaces, or nothing if they cannot be read. */
void pv_process_command(struct pv_process *process, struct pv_text *text);
