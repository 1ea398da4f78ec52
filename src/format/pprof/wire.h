/* The facts of the wire format of Protocol Buffers that its reader and its writer share. */
#pragma once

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
