/* One perf map or jitdump file, followed as it grows or is rewritten.
 *
 * Each record is parsed once, and only its range and place are kept. A name is read when it is
 * asked for, which few of them ever are. */
#pragma once

#include "base/text.h"
#include "runtime/jit/ranges.h"
#include "runtime/jit/record.h"
#include "target/fs/file.h"

struct pv_jit_format {
    pv_jit_parser *parse;
    bool has_lines; /* so it can be read from the middle */
    bool has_moves;
};

/* All zeros is closed. */
struct pv_jit_index {
    const struct pv_jit_format *format;
    char *path;
    struct pv_file file;
    struct stat info;   /* at the last update */
    uint64_t tail_hash; /* a hash of the bytes with which it then ended */
    uint64_t edition;   /* a new random number whenever it is read from the start */
    uint64_t position;  /* of the next record */
    bool is_mid_line;
    bool is_damaged, is_removed;
    bool is_current; /* if not, a newer name may be waiting for any address, so it gives none */
    struct pv_ranges ranges;
};

struct pv_jit_update_options {
    size_t range_limit; /* past it, the oldest are dropped */
    int64_t cpu_time;   /* after which the rest is left for later */
    bool any_change_is_a_rewrite;
};

/* Takes the file, and closes any that it had. */
void pv_jit_index_open(struct pv_jit_index *index, const struct pv_jit_format *format,
                       struct pv_file *file, const char *path);

/* Returns the CPU time that went into reading. */
int64_t pv_jit_index_update(struct pv_jit_index *index, struct pv_jit_update_options options);

/* Sets the place in the file of the address's name. */
bool pv_jit_index_find(const struct pv_jit_index *index, pv_address address, uint64_t *offset);

/* Replaces `name`. False if the file no longer says what it did. */
bool pv_jit_index_read_name(const struct pv_jit_index *index, pv_address address,
                            struct pv_text *name);

void pv_jit_index_release(struct pv_jit_index *index);
