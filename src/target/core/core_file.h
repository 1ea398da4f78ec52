/* Parses an ELF core file, as the kernel or gdb writes it: its PT_LOAD segments, and the notes on
 * the process, its threads and its mapped files.
 *
 * It is hand-written so that every count and note has a limit. libdwfl loads the PT_NOTE segment
 * whole, whatever its size, and opens the paths that a core names. */
#pragma once

#include <sys/user.h>

#include "base/intern.h"
#include "target/registers.h"
#include "target/threads.h"

struct pv_core_segment {
    pv_address start, end;
    uint64_t offset;
    uint64_t saved; /* p_filesz: how much of it is in the file, at `offset` */
    uint32_t flags; /* PF_R and the like */
};

/* A mapping of a file, from the NT_FILE note. */
struct pv_core_range {
    pv_address start, end;
    uint64_t offset;
    uint32_t path; /* in `paths` */
};

struct pv_core_thread {
    pid_t tid;
    struct pv_registers registers;
    struct pv_syscall_state call;
};

struct pv_core_file {
    int fd;
    uint64_t size, full_size; /* actual and expected; they differ if it is truncated */
    pid_t pid;
    int signal; /* that the first thread received, or 0 */
    char name[PV_THREAD_NAME_SIZE];
    struct pv_text arguments; /* from NT_PRPSINFO, which cuts them at 80 bytes */
    struct pv_text auxiliary_vector;
    PV_ARRAY(struct pv_core_segment) segments; /* sorted, not overlapping */
    PV_ARRAY(struct pv_core_range) ranges;     /* the same */
    PV_ARRAY(struct pv_core_thread) threads;
    struct pv_intern paths;
};

/* Release `file` even after a failure. A truncated core opens if its notes are complete. */
PV_MUST_CHECK struct pv_error *pv_core_file_open(struct pv_core_file *file, const char *path);
void pv_core_file_release(struct pv_core_file *file);

/* Says that the file is truncated, and what to do. */
PV_FAILURE struct pv_error *pv_core_file_truncation(const struct pv_core_file *file);

/* The segment in which the address lies, or NULL. */
const struct pv_core_segment *pv_core_file_segment(const struct pv_core_file *file,
                                                   pv_address address);

/* Reads up to the end of what the file has of one segment, and returns the number of bytes. */
size_t pv_core_file_read(const struct pv_core_file *file, pv_address address, void *out,
                         size_t size);

/* Each CPU has a file that defines these: its e_machine, and the two steps that find the system
 * call in which a thread was blocked. The first uses only its saved registers. The second runs once
 * memory can be read, for a CPU on which the code at pc must be examined. */
struct pv_core;
extern const uint16_t pv_core_machine;
struct pv_syscall_state pv_core_saved_syscall(const struct user_regs_struct *saved);
void pv_core_find_syscall(const struct pv_core *core, struct pv_core_thread *thread);
