/* Reads linked objects from a process that may be changing them.
 *
 * Pages are cached, so following pointers is cheap, but what is found may never have existed as a
 * whole. So each read that a result rests on is kept as a log entry. If all of a result's reads
 * read the same twice more within one system call, it was true at that moment. */
#pragma once

#include "base/array.h"
#include "target/memory/memory.h"

struct pv_logged_read {
    pv_address address;
    size_t size;
    size_t seen;  /* where its bytes are in pv_validated_reader.seen */
    size_t again; /* and in pv_validated_reader.again, while it is being checked */
};

/* The reads from one mark up to another. */
struct pv_read_set {
    size_t start, end;
};

/* All zeros is ready to begin. */
struct pv_validated_reader {
    struct pv_process *process;
    struct pv_page_cache *pages;
    uint64_t epoch; /* pages of an earlier one are forgotten */
    PV_ARRAY(struct pv_logged_read) reads;
    PV_ARRAY(uint8_t) seen, again;
    PV_ARRAY(struct pv_piece) pieces;
};

/* Forgets all pages and reads. */
void pv_validated_begin(struct pv_validated_reader *reader, struct pv_process *process);

/* Reads up to the first page that is not mapped, and returns how much that was. No log entry. */
size_t pv_validated_peek(struct pv_validated_reader *reader, pv_address address, void *out,
                         size_t size);

/* All or nothing, with a log entry. */
PV_MUST_CHECK bool pv_validated_read(struct pv_validated_reader *reader, pv_address address,
                                     void *out, size_t size);
#define PV_VALIDATED_GET(reader, address, out)                                                     \
    pv_validated_read(reader, address, out, sizeof(*(out)))

/* The same for a word, which is 0 if it cannot be read. */
uint64_t pv_validated_word(struct pv_validated_reader *reader, pv_address address);

static inline size_t pv_validated_mark(const struct pv_validated_reader *reader)
{
    return reader->reads.count;
}

static inline struct pv_read_set pv_validated_since(const struct pv_validated_reader *reader,
                                                    size_t mark)
{
    return (struct pv_read_set){mark, pv_validated_mark(reader)};
}

/* Whether these reads are all true now. */
bool pv_validated_confirm(struct pv_validated_reader *reader, const struct pv_read_set *parts,
                          size_t count);

/* A hash of where they were and what they saw. */
uint64_t pv_validated_digest(const struct pv_validated_reader *reader,
                             const struct pv_read_set *parts, size_t count);

/* Drops the reads since a mark. */
void pv_validated_drop(struct pv_validated_reader *reader, size_t mark);

/* The same, and forgets all pages, for another attempt. */
void pv_validated_retry(struct pv_validated_reader *reader, size_t mark);

void pv_validated_release(struct pv_validated_reader *reader);
