#include "sampler/tree_scope.h"

#include <fcntl.h>

#include "base/clock.h"
#include "host/children.h"
#include "sampler/descriptors.h"

/* Only a thread that runs can make a child, but one that sleeps can inherit another's. */
#define FULL_SEARCH_GAP (250 * PV_MILLISECOND)
/* Without the kernel's lists of children, every search reads all of /proc. */
#define SCAN_GAP (50 * PV_MILLISECOND)
/* For this long, a new program may yet turn out to be Python, or to start it. */
#define YOUTH PV_SECOND

enum {
    /* A daemon forks twice, and each parent may exit between the reading of two lists. */
    LAST_SEARCHES = 3
};

struct search {
    struct pv_tree_scope *tree;
    struct pv_target *parent;
};

static struct pv_modules *modules_for(const struct pv_tree_scope *tree, enum pv_native_use use)
{
    return tree->native == use ? tree->modules : NULL;
}

static void enter(struct pv_tree_scope *tree, struct pv_target *target, struct pv_target *parent)
{
    if (pv_tree_scope_find(tree, target->process->pid)) {
        pv_target_free(target);
        return;
    }
    pv_resolver_add_target(tree->resolver, target, parent);
    pv_map_set_pointer(&tree->by_pid, (uint64_t)target->process->pid, target);
    PV_PUSH(&tree->members, target);
    tree->root = tree->root ?: target;
}

static struct pv_error *add(struct pv_tree_scope *tree, pid_t pid, struct pv_target *parent)
{
    bool wants_only_python = parent && tree->reach == PV_REACH_PYTHONS;
    struct pv_modules *modules = modules_for(tree, PV_NATIVE_FOR_ALL);
    struct pv_target *target = NULL;
    PV_TRY(pv_target_open(pid, wants_only_python ? NULL : modules, &target));
    if (wants_only_python)
        target->runtime_modules = modules;
    else
        target->host_modules = modules_for(tree, PV_NATIVE_FOR_HOSTS);
    enter(tree, target, parent);
    return NULL;
}

void pv_tree_scope_init(struct pv_tree_scope *tree)
{
    tree->modules = pv_modules_new();
    tree->lacks_child_lists = !pv_children_are_listed();
}

struct pv_error *pv_tree_scope_add(struct pv_tree_scope *tree, pid_t id)
{
    PV_TRY(pv_descriptors_check_room(tree->root ? PV_NEED_OPTIONAL : PV_NEED_ESSENTIAL));
    return add(tree, id, NULL);
}

void pv_tree_scope_add_ended(struct pv_tree_scope *tree, pid_t pid)
{
    enter(tree, pv_target_new(pv_process_open_opaque(pid, NULL), NULL), NULL);
}

void pv_tree_scope_add_core(struct pv_tree_scope *tree, const struct pv_core *core)
{
    struct pv_target *target =
        pv_target_new(pv_process_open_core(core), modules_for(tree, PV_NATIVE_FOR_ALL));
    target->host_modules = modules_for(tree, PV_NATIVE_FOR_HOSTS);
    enter(tree, target, NULL);
}

static void consider_child(void *context, pid_t child)
{
    const struct search *search = context;
    struct pv_tree_scope *tree = search->tree;
    if (child == getpid() || pv_tree_scope_find(tree, child) ||
        pv_refusals_has(&tree->refusals, child) ||
        (tree->strangers && pv_map_find(tree->strangers, (uint64_t)child)))
        return;
    PV_AUTO_PTR(pv_error) shortage = pv_descriptors_check_room(PV_NEED_OPTIONAL);
    PV_AUTO_PTR(pv_error) error = shortage ? NULL : add(tree, child, search->parent);
    if (shortage)
        pv_refusals_add_crowded_out(&tree->refusals, child, shortage,
                                    &tree->resolver->profile->run);
    else if (error && error->status != PV_GONE)
        pv_refusals_add_denied(&tree->refusals, child, error);
}

static bool wants_children_of(const struct pv_tree_scope *tree, const struct pv_target *target)
{
    return tree->reach == PV_REACH_DESCENDANTS ||
           (tree->reach == PV_REACH_PYTHONS && pv_target_is_launcher(target));
}

/* Nothing tells whose child an orphan was, so once there has been a Python it may be that one's. */
static bool wants_orphans(const struct pv_tree_scope *tree)
{
    return tree->strangers && (tree->reach == PV_REACH_DESCENDANTS ||
                               (!tree->has_had_runtime && wants_children_of(tree, tree->root)));
}

static void consider_process(void *context, pid_t parent, pid_t child)
{
    struct pv_tree_scope *tree = context;
    struct search search = {tree, pv_tree_scope_find(tree, parent)};
    if (parent == getpid() && wants_orphans(tree))
        search.parent = tree->root;
    if (search.parent && wants_children_of(tree, search.parent))
        consider_child(&search, child);
}

static void search_threads(struct pv_tree_scope *tree, struct pv_target *target, bool all)
{
    struct search search = {tree, target};
    if (tree->lacks_child_lists || !wants_children_of(tree, target))
        return;
    PV_EACH (thread, &target->threads.list)
        if (all || (*thread)->has_run)
            pv_children_of_thread(target->process->task_dir, (*thread)->tid, consider_child,
                                  &search);
}

static bool wants_any_children(const struct pv_tree_scope *tree)
{
    PV_EACH (member, &tree->members)
        if (wants_children_of(tree, *member))
            return true;
    return wants_orphans(tree);
}

/* For the children that no member's thread lists. */
static void search_elsewhere(struct pv_tree_scope *tree, bool is_full)
{
    if (tree->lacks_child_lists) {
        if (is_full && wants_any_children(tree))
            pv_children_scan(consider_process, tree);
    } else if (wants_orphans(tree)) {
        struct search search = {tree, tree->root};
        PV_AUTO_FD int own_tasks = open("/proc/self/task", O_PATH | O_DIRECTORY | O_CLOEXEC);
        pv_children_of_thread(own_tasks, getpid(), consider_child, &search);
    }
}

static void drop(struct pv_tree_scope *tree, struct pv_target *target)
{
    pv_map_remove(&tree->by_pid, (uint64_t)target->process->pid);
    if (target == tree->root)
        return;
    if (!tree->unread_runtime && target->no_runtime && target->no_runtime->status == PV_UNSUPPORTED)
        tree->unread_runtime = PV_TAKE(target->no_runtime);
    pv_target_free(target);
}

static void drop_ended(struct pv_tree_scope *tree)
{
    size_t kept = 0;
    PV_EACH (member, &tree->members) {
        if ((*member)->has_ended)
            drop(tree, *member);
        else
            tree->members.items[kept++] = *member;
    }
    tree->members.count = kept;
}

static bool may_run_python(const struct pv_tree_scope *tree, int64_t now)
{
    PV_EACH (member, &tree->members)
        if ((*member)->runtime || (*member)->host.language || !tree->has_had_runtime ||
            now - (*member)->image_seen_at < YOUTH)
            return true;
    return false;
}

static bool goes_on_without_root(struct pv_tree_scope *tree, int64_t now)
{
    for (int i = 0; i < LAST_SEARCHES && !may_run_python(tree, now); i++) {
        search_elsewhere(tree, true);
        for (size_t j = 0; j < tree->members.count; j++)
            search_threads(tree, tree->members.items[j], true);
    }
    return may_run_python(tree, now);
}

void pv_tree_scope_visit(struct pv_tree_scope *tree,
                         void (*visit)(void *context, struct pv_target *target), void *context)
{
    int64_t now = pv_clock_now();
    bool is_full = now >= tree->next_full_search;
    if (is_full) {
        tree->next_full_search = now + (tree->lacks_child_lists ? SCAN_GAP : FULL_SEARCH_GAP);
        pv_refusals_age(&tree->refusals);
    }
    search_elsewhere(tree, is_full);
    for (size_t i = 0; i < tree->members.count; i++) {
        struct pv_target *target = tree->members.items[i];
        visit(context, target);
        tree->has_had_runtime |= target->runtime || target->host.language;
        search_threads(tree, target, is_full);
    }
    drop_ended(tree);
    tree->has_ended =
        tree->root->has_ended && !(tree->outlasts_root && goes_on_without_root(tree, now));
}

void pv_tree_scope_release(struct pv_tree_scope *tree)
{
    PV_EACH (member, &tree->members)
        if (*member != tree->root)
            pv_target_free(*member);
    if (tree->root)
        pv_target_free(PV_TAKE(tree->root));
    PV_ARRAY_RELEASE(&tree->members);
    pv_map_release(&tree->by_pid);
    pv_refusals_release(&tree->refusals);
    pv_error_free(PV_TAKE(tree->unread_runtime));
    if (tree->modules)
        pv_modules_free(PV_TAKE(tree->modules));
}
