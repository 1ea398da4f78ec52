/* The processes that are being profiled: those that were named, and perhaps their descendants. */
#pragma once

#include "resolve/resolver.h"
#include "sampler/refusals.h"

/* Which members get native frames. */
enum pv_native_use {
    PV_NATIVE_FOR_NONE,
    PV_NATIVE_FOR_HOSTS, /* of generated code, which have no other frames: see runtime/jit.h */
    PV_NATIVE_FOR_ALL,
};

/* Which processes join those that were named. */
enum pv_reach {
    PV_REACH_NONE,
    PV_REACH_PYTHONS, /* the children of members that are not Python, of which only Python is read
                       */
    PV_REACH_DESCENDANTS,
};

struct pv_tree_scope {
    /* These are the caller's to set. */
    struct pv_resolver *resolver;
    enum pv_native_use native;
    enum pv_reach reach;
    /* If it is set, the root's orphans become pitviper's children. It has the pids of the others.
     */
    const struct pv_map *strangers;
    bool outlasts_root; /* while a member runs Python */

    struct pv_modules *modules;           /* shared by all */
    struct pv_target *root;               /* stays when it has ended, though not as a member */
    PV_ARRAY(struct pv_target *) members; /* each after its parent */
    struct pv_map by_pid;
    struct pv_refusals refusals;
    struct pv_error *unread_runtime; /* why that of a member which has ended was not read */
    bool has_had_runtime;
    bool has_ended;
    bool lacks_child_lists;
    int64_t next_full_search;
};

void pv_tree_scope_init(struct pv_tree_scope *tree);

/* The first that is added is the root. Fails as pv_target_open() does, or for lack of descriptors.
 */
PV_MUST_CHECK struct pv_error *pv_tree_scope_add(struct pv_tree_scope *tree, pid_t id);
/* For a root that had ended before it could be added, and may have left orphans. */
void pv_tree_scope_add_ended(struct pv_tree_scope *tree, pid_t pid);
void pv_tree_scope_add_core(struct pv_tree_scope *tree, const struct pv_core *core);

/* Calls `visit` for each member, which must poll its threads. New children within reach are added
 * and visited too. Members are dropped once they have ended. */
void pv_tree_scope_visit(struct pv_tree_scope *tree,
                         void (*visit)(void *context, struct pv_target *target), void *context);

/* NULL if it is no member. */
static inline struct pv_target *pv_tree_scope_find(const struct pv_tree_scope *tree, pid_t pid)
{
    return pv_map_pointer(&tree->by_pid, (uint64_t)pid);
}

void pv_tree_scope_release(struct pv_tree_scope *tree);
