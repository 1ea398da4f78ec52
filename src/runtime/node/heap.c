#include "runtime/node/heap.h"

#include "target/memory/memory.h"

enum {
    CALL_COST = 2048, /* a system call takes about as long as copying so much */
    TYPE_LIMIT = 256, /* a dozen maps are of use, and the rest are met by chance */
    BYTES_LIMIT = 1 << 20,
};

void pv_node_heap_release(struct pv_node_heap *heap)
{
    pv_map_release(&heap->types);
}

bool pv_node_heap_spend(struct pv_node_heap *heap, size_t size)
{
    heap->budget -= PV_MIN(heap->budget, size + CALL_COST);
    return heap->budget > 0;
}

bool pv_node_heap_read(struct pv_node_heap *heap, pv_address address, void *out, size_t size)
{
    return pv_node_heap_spend(heap, size) && pv_memory_read(heap->process, address, out, size);
}

pv_node_value pv_node_field(struct pv_node_heap *heap, pv_node_value object, int64_t offset)
{
    pv_node_value value;
    return pv_node_is_object(object) &&
                   pv_node_heap_read(heap, pv_node_address(object, offset), &value, sizeof(value))
               ? value
               : 0;
}

pv_node_value pv_node_element(struct pv_node_heap *heap, pv_node_value array, int64_t index)
{
    pv_node_value value = pv_node_field(heap, array, PV_NODE_ARRAY_DATA + index * PV_NODE_WORD);
    return value & ~(uint64_t)PV_NODE_WEAK_BIT;
}

static int32_t read_type(struct pv_node_heap *heap, pv_node_value map)
{
    uint16_t type;
    return pv_node_is_object(map) && pv_node_heap_read(heap, pv_node_address(map, PV_NODE_MAP_TYPE),
                                                       &type, sizeof(type))
               ? type
               : -1;
}

/* The maps of V8's own types are in its read-only space, and so never move. */
int32_t pv_node_type_by_map(struct pv_node_heap *heap, pv_node_value map)
{
    const uint64_t *known = pv_map_find(&heap->types, map);
    if (known)
        return (int32_t)*known;
    if (read_type(heap, pv_node_field(heap, map, 0)) != heap->layout.types.map)
        return -1;
    int32_t type = read_type(heap, map);
    if (heap->types.count >= TYPE_LIMIT)
        pv_map_clear(&heap->types);
    if (type >= 0)
        *pv_map_slot(&heap->types, map) = (uint64_t)type;
    return type;
}

bool pv_node_read_bytes(struct pv_node_heap *heap, pv_node_value array, int32_t data,
                        struct pv_text *bytes)
{
    pv_text_cut(bytes, 0);
    pv_node_value length = pv_node_field(heap, array, PV_NODE_ARRAY_LENGTH);
    size_t size = (uint32_t)pv_node_smi(length);
    if (!pv_node_is_smi(length) || !size || size > BYTES_LIMIT)
        return false;
    char *out = PV_RESERVE(&bytes->bytes, size + 1);
    bytes->bytes.count =
        pv_node_heap_read(heap, pv_node_address(array, data), out, size) ? size : 0;
    out[bytes->bytes.count] = 0;
    return bytes->bytes.count;
}
