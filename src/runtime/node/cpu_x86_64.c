#include "runtime/node/cpu.h"

#include "target/registers.h"

const struct pv_node_cpu pv_node_cpu = {
    .is_known = true,
    .function = PV_REGISTER_RDI,
    .bytecode = PV_REGISTER_R12,
    .bytecode_offset = PV_REGISTER_R9,
    .exit_size = 4,
};
