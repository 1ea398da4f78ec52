/* Parses perf maps (/tmp/perf-PID.map) and jitdump files, in which JIT compilers name their code,
 * one record at a time.
 *
 * perf's own parsers are not available as a library. These allocate nothing, and look at a bounded
 * part of each record. */
#pragma once

#include "base/cursor.h"
#include "target/address.h"

/* A parser needs no more than this of a record, and cuts a name that goes on past it. */
#define PV_JIT_RECORD_LIMIT 4096

enum pv_jit_record_kind {
    PV_JIT_RECORD_PARTIAL, /* more bytes are needed */
    PV_JIT_RECORD_DAMAGED, /* where the next one starts cannot be known */
    PV_JIT_RECORD_OTHER,   /* it names no code, or is malformed */
    PV_JIT_RECORD_CODE,
    PV_JIT_RECORD_MOVE,
};

struct pv_jit_record {
    enum pv_jit_record_kind kind;
    uint64_t length; /* in the file, which may be past the bytes; 0 if it is partial or damaged */
    bool goes_on;    /* the line is longer than `length`; skip the rest of it */

    /* The address range, for code and moves. It is not empty, and does not wrap around. */
    pv_address start;
    uint64_t size;
    struct pv_cursor name; /* for code: points into the bytes, and is not empty */
    pv_address moved_from;
};

/* Each reads the record at the start of `bytes`, which is the file's first if `is_first`. */
typedef struct pv_jit_record pv_jit_parser(struct pv_cursor bytes, bool is_first);

/* Lines of "START SIZE NAME", with the numbers in hexadecimal. */
pv_jit_parser pv_perf_map_parse;

/* Version 1 of perf's jitdump format, in this machine's byte order. */
pv_jit_parser pv_jitdump_parse;

static inline bool pv_jit_record_has_range(const struct pv_jit_record *record)
{
    return record->size && record->size <= UINT64_MAX - record->start;
}
