/* Reads and writes the wire format of Protocol Buffers, for pprof and the upload protocols.
 * Reading copies nothing, and writing appends to a pv_text.
 *
 * It goes field by field, as a generated decoder would build the whole of an untrusted message
 * in memory before any limit could be checked. */
#pragma once

#include "base/cursor.h"
#include "base/scope.h"
#include "base/text.h"

enum pv_wire_type {
    PV_WIRE_VARINT = 0,
    PV_WIRE_FIXED64 = 1,
    PV_WIRE_BYTES = 2,
    PV_WIRE_FIXED32 = 5,
};

enum {
    PV_WIRE_TYPE_BITS = 3, /* a field starts with a varint: its number, then these */
    PV_WIRE_LONGEST_VARINT = 10,
};

struct pv_wire_field {
    uint32_t number;
    enum pv_wire_type type;
    uint64_t value; /* of a varint or a fixed field; else 0 */
    /* A string, a message or a packed list. For a varint these are its own bytes, so that a
     * repeated number reads alike whether it is packed or not. */
    struct pv_cursor bytes;
};

/* Fails, and moves nowhere, at the end and at damage: bytes that are left tell which. */
bool pv_wire_next(struct pv_cursor *message, struct pv_wire_field *field);

/* The first field with this number; all zeros if there is none before the end or damage. */
struct pv_wire_field pv_wire_find(struct pv_cursor message, uint32_t number);

/* Sets values[N] to field N's, for each N below `count`; 0 if it is absent. False at damage. */
PV_MUST_CHECK bool pv_wire_numbers(struct pv_cursor message, uint64_t *values, size_t count);

/* A value with no field before it, as the items of a packed list are. */
void pv_wire_put_varint(struct pv_text *out, uint64_t value);

/* Any integer type but the fixed and zigzag ones. 0 is the default, and is left out. */
void pv_wire_put_number(struct pv_text *out, uint32_t field, uint64_t value);
void pv_wire_put_fixed64(struct pv_text *out, uint32_t field, uint64_t value);
void pv_wire_put_bytes(struct pv_text *out, uint32_t field, const void *bytes, size_t size);

/* Decoders refuse a string that is not UTF-8, so a stray byte becomes `\xNN`. */
void pv_wire_put_string(struct pv_text *out, uint32_t field, const char *string);

/* What is put between these two is one field: a message, or a packed list. They nest.
 * `start` is what the first returned. */
PV_MUST_CHECK size_t pv_wire_begin(struct pv_text *out, uint32_t field);
void pv_wire_end(struct pv_text *out, size_t start);
