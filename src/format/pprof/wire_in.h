/* Reads the wire format of Protocol Buffers, field by field, and copies nothing. */
#pragma once

#include "base/cursor.h"
#include "base/scope.h"
#include "format/pprof/wire.h"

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

/* Sets values[N] to field N's, for each N below `count`; 0 if it is absent. False at damage. */
PV_MUST_CHECK bool pv_wire_numbers(struct pv_cursor message, uint64_t *values, size_t count);
