/* Splits what vmprof writes into records, whether it comes from a file or from a running PyPy. */
#pragma once

#include "base/cursor.h"

enum {
    PV_VMPROF_LARGEST_RECORD = 1 << 20, /* vmprof's own reader takes 65,536 addresses a stack */
};

/* What the records so far say of those to come. All zeros is the start of a file. */
struct pv_vmprof_dialect {
    size_t word_size, address_size;
    uint64_t period; /* microseconds */
    unsigned version;
    bool is_pypy;
    bool has_memory, has_lines, is_real_time;
};

enum pv_vmprof_kind {
    PV_VMPROF_HEADER, /* it changed only the dialect */
    PV_VMPROF_STACK,
    PV_VMPROF_CODE,   /* names a Python code object */
    PV_VMPROF_SYMBOL, /* names a native address */
    PV_VMPROF_META,
    PV_VMPROF_START,
    PV_VMPROF_END,
};

/* Its cursors point into the bytes that it was read from. */
struct pv_vmprof_record {
    enum pv_vmprof_kind kind;
    union {
        struct {
            struct pv_cursor entries; /* see stack.h */
            uint64_t count;
            uint64_t thread;   /* the address of its state; PyPy writes 0 */
            uint64_t resident; /* KiB */
        } stack;
        struct {
            uint64_t id;
            struct pv_cursor function, file;
            int32_t line; /* of the function's start; 0 if unknown */
        } name;
        struct {
            struct pv_cursor key, value;
        } meta;
        int64_t time; /* nanoseconds since the epoch; 0 if unknown */
    };
};

enum pv_vmprof_outcome {
    PV_VMPROF_READ,
    PV_VMPROF_INCOMPLETE, /* the bytes end before the record does */
    PV_VMPROF_DAMAGED,
};

bool pv_vmprof_recognise(struct pv_cursor start);

/* Moves `bytes` and changes `dialect` only if it has read a record. */
enum pv_vmprof_outcome pv_vmprof_read(struct pv_vmprof_dialect *dialect, struct pv_cursor *bytes,
                                      struct pv_vmprof_record *record);

/* An unsigned number of `size` bytes, which is at most 8. */
bool pv_vmprof_number(struct pv_cursor *bytes, size_t size, uint64_t *number);
