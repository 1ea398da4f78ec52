/* An ELF core file, as the kernel or gdb writes it: the memory that it holds, and its notes. */
#pragma once

#include <sys/user.h>

#include "base/intern.h"
#include "target/registers.h"
#include "target/threads.h"

struct pv_core_segment {
    pv_address start, end;
    uint64_t offset;
    uint64_t saved; /* how much of it, from the start, was to be written at `offset` */
    uint32_t flags; /* PF_R and the like */
};

/* Where a file was mapped. */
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
    uint64_t size, full_size; /* the second is larger if it is truncated */
    pid_t pid;
    int signal; /* that the first thread received, or 0 */
    char name[PV_THREAD_NAME_SIZE];
    struct pv_text arguments; /* only their start */
    struct pv_text auxiliary_vector;
    PV_ARRAY(struct pv_core_segment) segments; /* in order of address, and apart */
    PV_ARRAY(struct pv_core_range) ranges;     /* the same */
    PV_ARRAY(struct pv_core_thread) threads;
    struct pv_intern paths;
};

/* The file is to be released even after a failure. One that is truncated opens if its notes are
 * whole. */
PV_MUST_CHECK struct pv_error *pv_core_file_open(struct pv_core_file *file, const char *path);
void pv_core_file_release(struct pv_core_file *file);

/* Says that the file is truncated, and what to do. */
PV_FAILURE struct pv_error *pv_core_file_truncation(const struct pv_core_file *file);

/* The segment in which the address lies, or NULL. */
const struct pv_core_segment *pv_core_file_segment(const struct pv_core_file *file,
                                                   pv_address address);

/* Reads from one segment's saved part, and returns how much there was. */
size_t pv_core_file_read(const struct pv_core_file *file, pv_address address, void *out,
                         size_t size);

/* Each CPU has a file with these: its e_machine, the reader of an NT_PRSTATUS note, and what fills
 * in a thread's `call` where that takes the process's code. */
struct pv_core;
extern const uint16_t pv_core_machine;
struct pv_syscall_state pv_core_saved_syscall(const struct user_regs_struct *saved);
void pv_core_find_syscall(const struct pv_core *core, struct pv_core_thread *thread);
