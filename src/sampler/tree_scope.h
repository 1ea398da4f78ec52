/* The scope of `record`, `top` and `dump`: processes that were named, and perhaps their
 * descendants. Every step visits them all, parents first, and finds new children on its way. A
 * visit must poll the target's threads, as children are sought below those that have run. */
#pragma once

#include "resolve/resolver.h"
#include "sampler/refusals.h"
#include "sampler/scope.h"

/* Which processes join those that were named. */
enum pv_reach {
    PV_REACH_NONE,
    PV_REACH_INTERPRETERS, /* the children of targets that are not Python; only Python is read */
    PV_REACH_DESCENDANTS,
};

struct pv_tree_options {
    enum pv_native_use native_use;
    enum pv_reach reach;
    /* If it is set, the root's orphans become pitviper's children. It has the pids of the others.
     */
    const struct pv_map *other_children;
    bool outlasts_root; /* while a target has a runtime */
};

struct pv_tree_scope {
    struct pv_scope scope;
    struct pv_tree_options options;
    struct pv_resolver *resolver; /* is told of parents, and of losses */
    struct pv_target *root;       /* stays when it has ended, though not in the table */
    struct pv_refusals refusals;
    struct pv_error *unread_runtime; /* why that of a target which has ended was not read */
    bool has_had_runtime;
    bool lacks_child_lists;
    int64_t next_full_search;
};

void pv_tree_scope_init(struct pv_tree_scope *tree, const struct pv_tree_options *options,
                        struct pv_process_table *table, struct pv_resolver *resolver);

/* The first that is added is the root. Fails as pv_target_open() does, or for lack of descriptors.
 */
PV_MUST_CHECK struct pv_error *pv_tree_scope_add(struct pv_tree_scope *tree, pid_t id);

/* For a root that had ended before it could be added, and may have left orphans. */
void pv_tree_scope_add_ended(struct pv_tree_scope *tree, pid_t pid);
void pv_tree_scope_add_core(struct pv_tree_scope *tree, const struct pv_core *core);

/* Has `wake_fd` tell of the root's end, for sources that would not notice it soon. */
void pv_tree_scope_watch_root(struct pv_tree_scope *tree);

/* Looks for runtimes without taking samples. Returns whether there is anything to sample. */
bool pv_tree_scope_search(struct pv_tree_scope *tree);

/* Whether waiting for a runtime is in vain: the one that the root has cannot be read. */
bool pv_tree_scope_is_hopeless(const struct pv_tree_scope *tree);

/* Why no runtime has been seen. */
PV_FAILURE struct pv_error *pv_tree_scope_no_runtime(struct pv_tree_scope *tree);
