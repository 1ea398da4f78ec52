#include "runtime/node/cpu.h"

const struct pv_node_cpu pv_node_cpu = {.is_known = false};
