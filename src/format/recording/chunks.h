/* A recording's outer layer: a header, then chunks that are each compressed and checksummed. */
#pragma once

#include <stdio.h>
#include <zstd.h>

#include "base/text.h"
#include "format/io/input.h"

enum {
    PV_LARGEST_CHUNK = 32 << 20 /* bytes, before compression and after */
};

/* All zeros is the start of a file. */
struct pv_chunk_writer {
    ZSTD_CCtx *zstd; /* NULL until the header has been written */
    uint32_t checksum;
    struct pv_text packed;
};

/* The first call also writes the header. */
void pv_chunk_write(struct pv_chunk_writer *writer, FILE *out, const struct pv_text *content);
void pv_chunk_writer_release(struct pv_chunk_writer *writer);

enum pv_chunk_outcome {
    PV_CHUNK_READ,
    PV_CHUNK_MISSING, /* the file ends before this chunk does, or starts */
    PV_CHUNK_DAMAGED,
};

struct pv_chunk_reader {
    struct pv_input *input;
    ZSTD_DCtx *zstd;
    uint32_t version;
    uint32_t checksum;
    uint64_t offset;        /* in the file, of the end of the last good chunk */
    uint64_t expanded_size; /* of all chunks so far */
    struct pv_text content;
};

/* Also true of a file that ends within the signature. */
bool pv_chunks_recognise(struct pv_cursor start);

/* Reads the header. Fails with PV_UNSUPPORTED on a newer version. */
PV_MUST_CHECK struct pv_error *pv_chunk_reader_open(struct pv_chunk_reader *reader,
                                                    struct pv_input *input);

/* `content` is valid until the next call. */
enum pv_chunk_outcome pv_chunk_read(struct pv_chunk_reader *reader, struct pv_cursor *content);
void pv_chunk_reader_release(struct pv_chunk_reader *reader);
