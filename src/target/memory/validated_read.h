/* Optimistic reads of linked objects in a running process: read first, then check that nothing
 * changed.
 *
 * Pages are cached, so following pointers is cheap, but they are copied at different times, and
 * what they show together may never have existed. So the reader logs the address and the bytes of
 * each read on which a result depends. pv_validated_confirm() reads those addresses twice more, in
 * one system call. If both passes match the log, the result was true at the moment between them. */
#pragma once

#include "base/array.h"
#include "target/memory/memory.h"

struct pv_logged_read {
    pv_address address;
    size_t size;
    size_t seen;  /* offset of its bytes in pv_validated_reader.seen */
    size_t again; /* and in pv_validated_reader.again, while it is being checked */
};

/* A read set: the part of the log from one pv_validated_mark() up to another. */
struct pv_read_set {
    size_t start, end;
};

/* All zeros is ready to begin. */
struct pv_validated_reader {
    struct pv_process *process;
    struct pv_page_cache *pages;
    uint64_t epoch; /* cached pages of an earlier epoch are invalid */
    PV_ARRAY(struct pv_logged_read) reads;
    PV_ARRAY(uint8_t) seen, again;
    PV_ARRAY(struct pv_piece) pieces;
};

/* Empties the page cache and the log. */
void pv_validated_begin(struct pv_validated_reader *reader, struct pv_process *process);

/* Reads up to the first unmapped page, and returns the number of bytes. The read is not logged. */
size_t pv_validated_peek(struct pv_validated_reader *reader, pv_address address, void *out,
                         size_t size);

/* Reads all of the range and logs it, or else fails. */
PV_MUST_CHECK bool pv_validated_read(struct pv_validated_reader *reader, pv_address address,
                                     void *out, size_t size);
#define PV_VALIDATED_GET(reader, address, out)                                                     \
    pv_validated_read(reader, address, out, sizeof(*(out)))

/* The same for a word, which is 0 if it cannot be read. */
uint64_t pv_validated_word(struct pv_validated_reader *reader, pv_address address);

/* The present end of the log. */
static inline size_t pv_validated_mark(const struct pv_validated_reader *reader)
{
    return reader->reads.count;
}

static inline struct pv_read_set pv_validated_since(const struct pv_validated_reader *reader,
                                                    size_t mark)
{
    return (struct pv_read_set){mark, pv_validated_mark(reader)};
}

/* Whether the process's memory still matches every read in these sets. */
bool pv_validated_confirm(struct pv_validated_reader *reader, const struct pv_read_set *parts,
                          size_t count);

/* A hash of their addresses and bytes. */
uint64_t pv_validated_digest(const struct pv_validated_reader *reader,
                             const struct pv_read_set *parts, size_t count);

/* Truncates the log at a mark. */
void pv_validated_drop(struct pv_validated_reader *reader, size_t mark);

/* The same, and empties the page cache, for another attempt. */
void pv_validated_retry(struct pv_validated_reader *reader, size_t mark);

void pv_validated_release(struct pv_validated_reader *reader);
