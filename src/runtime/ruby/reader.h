/* Serves the decoder's reads from outside the process. */
#pragma once

#include "runtime/ruby/decode/reading.h"
#include "target/memory/snapshot.h"

/* Once it is initialised, it must not be moved. */
struct pv_ruby_reader {
    struct pv_ruby_reading reading;
    struct pv_process *process;
    struct pv_snapshot snapshot;
    bool is_direct; /* reads go past the snapshot, and its prefetch set does not learn of them */
    struct pv_piece held[2]; /* copies that come before all else, or zeros */
};

/* It starts out direct. */
void pv_ruby_reader_init(struct pv_ruby_reader *reader, struct pv_process *process,
                         const struct pv_ruby_plan *plan);

/* Each forgets any failure. `prefetch` must outlive the reads that follow. */
void pv_ruby_reader_take_snapshot(struct pv_ruby_reader *reader, struct pv_prefetch_set *prefetch);
void pv_ruby_reader_go_direct(struct pv_ruby_reader *reader);

/* Appends a Ruby string. False if it is none. */
bool pv_ruby_reader_add_string(struct pv_ruby_reader *reader, pv_address string,
                               struct pv_text *text);

void pv_ruby_reader_release(struct pv_ruby_reader *reader);
