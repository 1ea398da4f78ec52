/* What unwinding has learned about each address of one module. */
#pragma once

#include "native/module_file.h"
#include "native/unwind/rule.h"

/* The ways to a frame's caller, in the order in which they are tried. */
enum pv_method {
    PV_METHOD_USUAL, /* by CFI if there is any, else by the code */
    PV_METHOD_EXIT,  /* by the code ahead, since CFI can be wrong */
    PV_METHOD_ENTRY, /* by the code behind, which needs no register but sp */
    PV_METHOD_COUNT,
};

struct pv_site {
    const struct pv_rule *rule; /* NULL if there is none; valid while the module is */
    uint64_t function;          /* the start of the FDE, or 0 */
    bool can_be_returned_to;
};

struct pv_sites *pv_sites_new(const struct pv_module *module);
void pv_sites_free(struct pv_sites *sites);

/* `pc` is where the frame will go on: for a caller, its return address. */
struct pv_site pv_sites_find(struct pv_sites *sites, uint64_t pc, bool is_caller,
                             enum pv_method method);
