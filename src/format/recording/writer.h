/* Encodes a profile as a .pitviper file incrementally: each call appends what is new since the
 * last. */
#pragma once

#include "format/recording/chunks.h"
#include "format/recording/records.h"
#include "profile/model/profile.h"

/* All zeros is the start of a file. */
struct pv_recording_writer {
    FILE *out; /* during a call */
    struct pv_chunk_writer chunks;
    struct pv_text records, fields, columns[PV_COLUMN_COUNT];

    /* What the file has so far. Entries that can change are kept as they were written. */
    size_t string_count, frame_count, stack_count, type_count, label_set_count, link_count;
    struct pv_text processes, threads, sources, memory, ongoing, interim;
    struct pv_text facts;
    struct pv_map resident_until; /* by process: 1 + the time of its last reading */
    uint64_t losses[PV_LOSS_COUNT];
};

/* Writes all that is new or changed since the last call, and the whole timeline, which the caller
 * therefore empties between calls. What it has written ends with a complete chunk. */
void pv_recording_append(struct pv_recording_writer *writer, FILE *out,
                         const struct pv_profile *profile);

/* The same, and marks the file as complete. */
void pv_recording_finish(struct pv_recording_writer *writer, FILE *out,
                         const struct pv_profile *profile);

/* Marks as complete a copy of what has been written. The original can still be appended to. */
void pv_recording_finish_copy(struct pv_recording_writer *writer, FILE *copy);

void pv_recording_writer_release(struct pv_recording_writer *writer);
