/* Checks that a perf map or jitdump was written by the process whose pid is in its name. These
 * files lie in directories such as /tmp, where another user can plant one or an earlier process can
 * leave one. */
#pragma once

#include <sys/stat.h>

#include "target/process.h"

struct pv_jit_writer {
    uint64_t pid;    /* in its own namespace */
    uint64_t user;   /* its fsuid, which owns the files that it makes */
    int64_t started; /* seconds since the epoch */
};

/* False if the process has ended. */
PV_MUST_CHECK bool pv_jit_writer_read(struct pv_process *process, struct pv_jit_writer *writer);

/* NULL if the process can have written the file. Otherwise a static phrase to print after the
 * file's name, such as "belongs to another user". */
const char *pv_jit_writer_check_file(const struct pv_jit_writer *writer, const struct stat *file);
