/* Finds the unwind rule for an address in one module, and caches it, so that CFI and machine code
 * are decoded once for each address. The module owns its cache. */
#pragma once

#include "native/module_internal.h"
#include "native/unwind/rule.h"

/* The sources of a rule, in the order in which the unwinder tries them. */
enum pv_rule_source {
    PV_RULE_BY_DEFAULT, /* CFI if there is any, else as the next */
    PV_RULE_BY_EXIT,    /* the code from pc to a return, since CFI can be wrong */
    PV_RULE_BY_ENTRY,   /* the code from the function's start; needs only sp */
    PV_RULE_SOURCE_COUNT,
};

struct pv_cached_rule {
    const struct pv_rule *rule; /* NULL if there is none; valid while the module is */
    uint64_t function;          /* the start of the FDE, or 0 */
    /* The address follows a call or is a signal trampoline, so it is a plausible return address. */
    bool can_be_returned_to;
};

struct pv_rule_cache *pv_rule_cache_new(const struct pv_module *module);
void pv_rule_cache_free(struct pv_rule_cache *cache);

/* `pc` is where the frame will resume, relative to the module: for a caller, its return address. */
struct pv_cached_rule pv_rule_cache_find(struct pv_rule_cache *cache, uint64_t pc, bool is_caller,
                                         enum pv_rule_source source);
