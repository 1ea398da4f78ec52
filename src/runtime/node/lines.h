/* Turns a position in a script into a line, by counting line ends in the script's source.
 *
 * V8 has a table of them only for a script that has thrown an error, say. A bundle can have a
 * million lines, so what is kept here is one count for each block of characters. */
#pragma once

#include "runtime/node/heap.h"

#define PV_NODE_LINE_BLOCK 1024

struct pv_node_source {
    uint64_t key; /* tells it from any other script */
    pv_node_value text;
    int32_t length, line_offset;
};

/* All zeros is empty. */
struct pv_node_lines {
    struct pv_map counts; /* of the line ends before each block so far, by the source's key */
    size_t size;

    /* The block that was last read. */
    uint64_t block_key;
    uint16_t ends[PV_NODE_LINE_BLOCK];
    uint32_t end_count;
};

struct pv_node_source pv_node_source_of(struct pv_node_heap *heap, pv_node_value script);

/* 0 if it is not known. */
int32_t pv_node_lines_find(struct pv_node_lines *lines, struct pv_node_heap *heap,
                           const struct pv_node_source *source, int32_t position);

void pv_node_lines_release(struct pv_node_lines *lines);
