/* A checked cursor over the fields of one record of a .pitviper file. A field that is missing or
 * out of range gives 0 and marks the record as bad, so that the decoder takes them all and
 * checks once. */
#pragma once

#include "base/cursor.h"
#include "format/recording/records.h"

struct pv_fields {
    struct pv_cursor rest;
    bool is_bad;
};

static inline uint64_t pv_fields_number(struct pv_fields *fields, uint64_t most)
{
    uint64_t number;
    if (pv_cursor_varint(&fields->rest, &number) && number <= most)
        return number;
    fields->is_bad = true;
    return 0;
}

/* From -1 - `most` to `most`. */
static inline int64_t pv_fields_signed(struct pv_fields *fields, int64_t most)
{
    return pv_zigzag_decode(pv_fields_number(fields, pv_zigzag_encode(-1 - most)));
}

static inline uint32_t pv_fields_index(struct pv_fields *fields, size_t count)
{
    fields->is_bad |= count == 0;
    return count ? (uint32_t)pv_fields_number(fields, count - 1) : 0;
}

static inline struct pv_cursor pv_fields_bytes(struct pv_fields *fields)
{
    size_t size = pv_fields_number(fields, SIZE_MAX);
    struct pv_cursor bytes = pv_cursor_over(fields->rest.next, size);
    if (pv_cursor_skip(&fields->rest, size))
        return bytes;
    fields->is_bad = true;
    return pv_cursor_over("", 0);
}
