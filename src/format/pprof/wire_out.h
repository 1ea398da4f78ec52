/* Writes the wire format of Protocol Buffers, field by field, at the end of a run of bytes. */
#pragma once

#include "base/text.h"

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
