/* What a PyPy that runs the bootstrap puts out: the bytes that _vmprof writes to a file in memory,
 * and those that it has yet to write.
 *
 * It writes the names of code only 8 KB at a time, and never if the process is killed. */
#pragma once

#include "target/process.h"

enum {
    PV_PYPY_BUFFER_COUNT = 20
};

struct pv_pypy_output {
    int fd;
    uint64_t inode;
    off_t offset, freed; /* how much of the file has been read, and given back */
    PV_ARRAY(uint8_t) unread;
    pv_address buffers; /* 0 while it is not known */
    uint64_t hashes[PV_PYPY_BUFFER_COUNT];
};

/* False unless descriptor `number` is the file that this very process made. */
bool pv_pypy_output_open(struct pv_pypy_output *output, struct pv_process *process,
                         pv_inner_tid inner_pid, int number);

/* All that has been written and not consumed. It is valid until the next call. */
struct pv_cursor pv_pypy_output_read(struct pv_pypy_output *output);
void pv_pypy_output_consume(struct pv_pypy_output *output, size_t size);

/* Visits each buffer of names that has changed. Its last record may be half-written. */
void pv_pypy_output_peek(struct pv_pypy_output *output, struct pv_process *process,
                         void (*visit)(void *context, struct pv_cursor records), void *context);

void pv_pypy_output_release(struct pv_pypy_output *output);
