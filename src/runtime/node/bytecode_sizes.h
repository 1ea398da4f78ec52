/* Finds V8's table of the size of each bytecode, without which baseline code has no lines. */
#pragma once

#include "native/elf/image.h"

#define PV_NODE_OPERAND_SCALES 3
#define PV_NODE_BYTECODE_LIMIT 256

struct pv_node_bytecode_sizes {
    uint8_t by_scale[PV_NODE_OPERAND_SCALES][PV_NODE_BYTECODE_LIMIT];
};

/* Leaves `sizes` as it is if there is no such table. */
void pv_node_bytecode_sizes_read(const struct pv_image *image,
                                 struct pv_node_bytecode_sizes *sizes);
