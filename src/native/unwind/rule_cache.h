/* What unwinding has learned about each address of one module. */
#pragma once

#include "native/module_internal.h"
#include "native/unwind/rule.h"

/* The ways to a frame's caller, in the order in which they are tried. */
enum pv_rule_source {
    PV_RULE_BY_DEFAULT, /* by CFI if there is any, else by the code */
    PV_RULE_BY_EXIT,    /* by the code ahead, since CFI can be wrong */
    PV_RULE_BY_ENTRY,   /* by the code behind, which needs no register but sp */
    PV_RULE_SOURCE_COUNT,
};

struct pv_cached_rule {
    const struct pv_rule *rule; /* NULL if there is none; valid while the module is */
    uint64_t function;          /* the start of the FDE, or 0 */
    bool can_be_returned_to;
};

struct pv_rule_cache *pv_rule_cache_new(const struct pv_module *module);
void pv_rule_cache_free(struct pv_rule_cache *rule_cache);

/* `pc` is where the frame will go on: for a caller, its return address. */
struct pv_cached_rule pv_rule_cache_find(struct pv_rule_cache *rule_cache, uint64_t pc,
                                         bool is_caller, enum pv_rule_source method);
