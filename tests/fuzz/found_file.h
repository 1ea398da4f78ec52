/* Stands in for the file system: whatever file pitviper seeks for a process, it finds the same. */
#pragma once

#include "fuzz.h"
#include "target/fs/file.h"

/* There is one at a time. */
struct fuzz_found_file {
    struct fuzz_file file;
};

struct fuzz_found_file fuzz_found_file_of(struct pv_cursor content);
void fuzz_found_file_release(struct fuzz_found_file *found);
