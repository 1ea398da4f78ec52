#include "runtime/node/strings.h"

enum {
    /* The bits of a string's instance type. */
    FIRST_OTHER_TYPE = 0x80,
    REPRESENTATION = 7,
    ONE_BYTE = 8,
    UNCACHED = 0x10, /* an external string that has no pointer to its characters */

    SEQUENTIAL = 0,
    CONS = 1,
    EXTERNAL = 2,
    SLICED = 3,
    THIN = 5,

    DEPTH_LIMIT = 16,
    TEXT_LIMIT = 1024,
};

struct header {
    pv_node_value map;
    uint32_t hash, length;
    uint64_t first, second; /* their meaning depends on the representation */
};

/* Returns its type, or -1. */
static int32_t read_header(struct pv_node_heap *heap, pv_node_value string, struct header *header)
{
    pv_address address = pv_node_address(string, 0);
    const size_t common = offsetof(struct header, first);
    if (!pv_node_is_object(string) || !pv_node_heap_read(heap, address, header, common))
        return -1;
    int32_t type = pv_node_type_by_map(heap, header->map);
    if (type < 0 || type >= FIRST_OTHER_TYPE || header->length > INT32_MAX)
        return -1;
    return (type & REPRESENTATION) == SEQUENTIAL ||
                   pv_node_heap_read(heap, address, header, sizeof(*header))
               ? type
               : -1;
}

int32_t pv_node_string_length(struct pv_node_heap *heap, pv_node_value string)
{
    struct header header;
    return read_header(heap, string, &header) < 0 ? -1 : (int32_t)header.length;
}

struct part {
    pv_node_value string;
    uint64_t start;
    uint32_t count;
};

static bool read_flat(struct pv_node_heap *heap, int32_t type, pv_address data, struct part part,
                      uint16_t *out)
{
    size_t width = type & ONE_BYTE ? 1 : 2;
    if (!pv_node_heap_read(heap, data + part.start * width, out, part.count * width))
        return false;
    if (width == 1)
        for (uint32_t i = part.count; i-- > 0;)
            out[i] = ((const uint8_t *)out)[i];
    return true;
}

/* Copies as much of the start of `part` as lies in one piece, and returns how much that is. */
static uint32_t read_piece(struct pv_node_heap *heap, struct part part, uint16_t *out)
{
    for (int depth = 0; depth < DEPTH_LIMIT; depth++) {
        struct header header;
        int32_t type = read_header(heap, part.string, &header);
        if (type < 0 || part.start >= header.length)
            return 0;
        part.count = (uint32_t)PV_MIN((uint64_t)part.count, header.length - part.start);
        pv_address inside = pv_node_address(part.string, offsetof(struct header, first));
        part.string = header.first;
        switch (type & REPRESENTATION) {
        case SEQUENTIAL:
            return read_flat(heap, type, inside, part, out) ? part.count : 0;
        case EXTERNAL:
            return !(type & UNCACHED) && read_flat(heap, type, header.second, part, out)
                       ? part.count
                       : 0;
        case SLICED:
            part.start += (uint32_t)pv_node_smi(header.second);
            break;
        case CONS: {
            uint32_t left = (uint32_t)pv_node_string_length(heap, header.first);
            if (part.start >= left)
                part = (struct part){header.second, part.start - left, part.count};
            break;
        }
        case THIN:
            break;
        default:
            return 0;
        }
    }
    return 0;
}

bool pv_node_string_read(struct pv_node_heap *heap, pv_node_value string, uint32_t start,
                         uint32_t count, uint16_t *out)
{
    for (uint32_t done = 0, size; done < count; done += size) {
        size = read_piece(heap, (struct part){string, (uint64_t)start + done, count - done},
                          out + done);
        if (!size)
            return false;
    }
    return true;
}

bool pv_node_string_add(struct pv_node_heap *heap, pv_node_value string, struct pv_text *text)
{
    uint16_t units[TEXT_LIMIT];
    int32_t length = PV_MIN(pv_node_string_length(heap, string), (int32_t)TEXT_LIMIT);
    if (length < 0 || !pv_node_string_read(heap, string, 0, (uint32_t)length, units))
        return false;
    for (int32_t i = 0; i < length; i++) {
        uint32_t point = units[i];
        if ((point & 0xfc00) == 0xd800 && i + 1 < length && (units[i + 1] & 0xfc00) == 0xdc00)
            point = 0x10000 + ((point & 0x3ff) << 10) + (units[++i] & 0x3ff);
        pv_text_add_code_point(text, point);
    }
    return true;
}
