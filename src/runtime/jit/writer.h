/* A process as the author of a file: whether one that bears its pid can be believed. */
#pragma once

#include <sys/stat.h>

#include "target/process.h"

struct pv_jit_writer {
    uint64_t pid;    /* in its own namespace */
    uint64_t user;   /* who owns the files that it makes */
    int64_t started; /* seconds since the epoch */
};

/* False if the process has ended. */
PV_MUST_CHECK bool pv_jit_writer_read(struct pv_process *process, struct pv_jit_writer *writer);

/* NULL if it can have written the file; else static words that follow the file's name. */
const char *pv_jit_writer_check_file(const struct pv_jit_writer *writer, const struct stat *file);
