/* An index by address of one perf map or jitdump file, kept up to date as the file grows or is
 * rewritten.
 *
 * Each record is parsed once, and only its address range and file offset are kept. A name is read
 * from the file when it is asked for, which few ever are. */
#pragma once

#include "base/text.h"
#include "runtime/jit/ranges.h"
#include "runtime/jit/record.h"
#include "target/fs/file.h"

struct pv_jit_format {
    pv_jit_parser *parse;
    bool has_lines; /* so parsing can start in the middle */
    bool has_moves;
};

/* All zeros is closed. */
struct pv_jit_index {
    const struct pv_jit_format *format;
    char *path;
    struct pv_file file;
    struct stat info;    /* at the last update */
    uint64_t tail_hash;  /* of its last bytes then, to tell a rewrite from an append */
    uint64_t generation; /* random, and new each time it is indexed from the start */
    uint64_t position;   /* of the next record */
    bool is_mid_line;
    bool is_damaged, is_removed;
    bool is_current; /* if not, lookups fail: an unread record may replace any name */
    struct pv_ranges ranges;
};

struct pv_jit_update_options {
    size_t range_limit; /* past it, the oldest are dropped */
    int64_t cpu_time;   /* the budget for one update; the rest waits for the next */
};

/* Takes ownership of `file`, and closes any earlier one. It reads nothing yet. */
void pv_jit_index_open(struct pv_jit_index *index, const struct pv_jit_format *format,
                       struct pv_file *file, const char *path);

/* Indexes the records that are new. Returns the CPU time that this took. */
int64_t pv_jit_index_update(struct pv_jit_index *index, struct pv_jit_update_options options);

/* Sets the file offset of the record that names `address`. False if there is none. */
bool pv_jit_index_find(const struct pv_jit_index *index, pv_address address, uint64_t *offset);

/* Replaces `name`. False if the file no longer says what it did. */
bool pv_jit_index_read_name(const struct pv_jit_index *index, pv_address address,
                            struct pv_text *name);

void pv_jit_index_release(struct pv_jit_index *index);
