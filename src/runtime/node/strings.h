/* Reads V8's strings, in each of their representations. */
#pragma once

#include "runtime/node/heap.h"

/* -1 if it is no string. */
int32_t pv_node_string_length(struct pv_node_heap *heap, pv_node_value string);

/* Copies UTF-16 code units. False unless it has all of them. */
PV_MUST_CHECK bool pv_node_string_read(struct pv_node_heap *heap, pv_node_value string,
                                       uint32_t start, uint32_t count, uint16_t *out);

/* Appends it as UTF-8, or the start of a long one. False if it is no string or is unreadable. */
bool pv_node_string_add(struct pv_node_heap *heap, pv_node_value string, struct pv_text *text);
