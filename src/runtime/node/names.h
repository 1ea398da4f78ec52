/* The names of the functions that samples have met, each under a small id. */
#pragma once

#include "base/intern.h"
#include "runtime/jit.h"

/* All zeros is empty. */
struct pv_node_names {
    struct pv_intern texts;
    struct pv_intern functions;
    struct pv_map scripts; /* their texts, by key */
    PV_ARRAY(uint64_t) identities;
};

/* Each gives the script's path, which lasts until the release. The first gives NULL if it is new.
 */
const char *pv_node_names_find_script(const struct pv_node_names *names, uint64_t key);
const char *pv_node_names_add_script(struct pv_node_names *names, uint64_t key, const char *name);

/* Either may be empty. A stub has NULL for a path. */
uint32_t pv_node_names_add(struct pv_node_names *names, const char *function, const char *path,
                           int32_t first_line);

/* A line of 0 stands for the function's first. */
struct pv_code_place pv_node_names_place(const struct pv_node_names *names, uint32_t name,
                                         int32_t line);

/* As pv_runtime_compiler.describe. */
bool pv_node_names_describe(const struct pv_node_names *names, const struct pv_code_place *place,
                            struct pv_jit_name *name);

size_t pv_node_names_size(const struct pv_node_names *names);
void pv_node_names_release(struct pv_node_names *names);
