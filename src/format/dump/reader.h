/* Reads the threads of JSON dumps, pitviper's or py-spy's, into one profile. */
#pragma once

#include "format/dump/read_stacks.h"

/* Only `stacks.profile` need be set. It must keep its timeline. */
struct pv_dump_reader {
    struct pv_dumped_stacks stacks;
    struct pv_intern process_keys;
    PV_ARRAY(struct pv_read_process) processes; /* at the same index */
    PV_ARRAY(struct pv_read_thread) threads;    /* of the dump in hand */
    uint32_t dumps;
    uint64_t repeats; /* processes that were left out, as an earlier dump had them */
    bool has_tasks, has_ancestry;
};

/* `json` is well formed. `source` says where it is from, for processes without a host. False, and
 * nothing is added, unless each item is a thread. */
bool pv_dump_reader_add(struct pv_dump_reader *reader, struct pv_cursor json, const char *source);

/* After the last: puts the samples in the order of format/dump/dump.h, by rank. */
void pv_dump_reader_finish(struct pv_dump_reader *reader);

void pv_dump_reader_release(struct pv_dump_reader *reader);
