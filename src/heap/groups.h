/* Takes together the objects that have one path, one type and one dominator's group. The groups
 * form the dominator tree of a heap, at a size that a person can read.
 *
 * A group's path is that of the group `via` which its objects were first reached, and then a label.
 * That is its `parent`, unless several groups share the objects. */
#pragma once

#include "heap/graph.h"

/* The first groups. */
enum {
    PV_GROUP_TOP,
    PV_GROUP_NATIVE,  /* what only native code holds */
    PV_GROUP_GARBAGE, /* what nothing holds but cycles */
    PV_GROUP_COMMON,  /* small objects that unrelated holders share, such as interned names */
};

struct pv_holder_group {
    uint32_t parent, via; /* lower ids */
    uint32_t label, type;
    uint32_t content;              /* the type to show instead, if its objects are boxes */
    uint32_t also_via, also_label; /* a second path, if `also_label` is not PV_AS_PART */
    uint32_t members;              /* the objects that are at its path, rather than parts of them */
    uint8_t depth;
    bool is_opaque, is_module;
    bool is_many; /* its path goes through the items of a container */
    uint64_t own_bytes, own_count;
    uint64_t bytes, count; /* with those of the groups below, once they are summed */
};

struct pv_holder_groups {
    struct pv_heap_labels *labels;
    PV_ARRAY(struct pv_holder_group) list;
    struct pv_map ids;
};

void pv_holder_groups_init(struct pv_holder_groups *groups, struct pv_heap_labels *labels);
void pv_holder_groups_release(struct pv_holder_groups *groups);

/* How an object was reached. */
struct pv_arrival {
    uint32_t parent, via, label;
    bool is_leaf; /* it refers to nothing */
};

/* Counts an object, and returns its group. */
uint32_t pv_holder_groups_add(struct pv_holder_groups *groups, struct pv_arrival arrival,
                              struct pv_heap_node node);

/* Notes another reference to one of a group's objects, unless that comes from within the group. */
void pv_holder_groups_add_referrer(struct pv_holder_groups *groups, uint32_t id, uint32_t via,
                                   uint32_t label);

/* Call it after the last object. */
void pv_holder_groups_sum(struct pv_holder_groups *groups);
