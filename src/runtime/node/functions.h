/* Reads a function's SharedFunctionInfo: what all its closures have in common. */
#pragma once

#include "runtime/node/lines.h"
#include "runtime/node/names.h"

/* All that reading a function, or its code, may touch. */
struct pv_node_reader {
    struct pv_node_heap heap;
    struct pv_node_lines lines;
    struct pv_node_names names;
};

struct pv_node_function {
    uint32_t name;
    pv_node_value script;
    struct pv_node_source source;
};

/* False if `info` is not that of a compiled function of a script. */
PV_MUST_CHECK bool pv_node_function_read(struct pv_node_reader *reader, pv_node_value info,
                                         struct pv_node_function *function);

/* The BytecodeArray behind a function's data, or behind that of its baseline code; or 0. */
pv_node_value pv_node_bytecode_in(struct pv_node_heap *heap, pv_node_value data);
