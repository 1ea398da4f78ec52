#include "sampler/tree_scope.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "host/children.h"
#include "sampler/descendants.h"
#include "sampler/descriptors.h"

/* Only a thread that runs can make a child, but one that sleeps can inherit another's. */
#define FULL_SEARCH_GAP (250 * PV_MILLISECOND)
/* Without the kernel's lists of children, every search reads all of /proc. */
#define SCAN_GAP (50 * PV_MILLISECOND)
/* For this long, a new program may yet turn out to be Python, or to start it. */
#define YOUTH PV_SECOND

enum {
    /* A daemon forks twice, and each parent may exit between being listed and being opened. */
    LAST_SEARCHES = 3
};

struct search {
    struct pv_tree_scope *tree;
    struct pv_target *parent;
};

static void enter(struct pv_tree_scope *tree, struct pv_target *target, struct pv_target *parent)
{
    if (pv_process_table_find(tree->scope.table, target->process->pid)) {
        pv_target_free(target);
        return;
    }
    if (parent)
        pv_identities_set_parent(&tree->resolver->identities, target, parent);
    pv_process_table_add(tree->scope.table, target);
    tree->root = tree->root ?: target;
}

static struct pv_error *add(struct pv_tree_scope *tree, pid_t pid, struct pv_target *parent)
{
    enum pv_native_use use = tree->options.native_use;
    if (parent && tree->options.reach == PV_REACH_INTERPRETERS)
        use = use == PV_NATIVE_ALWAYS ? PV_NATIVE_FOR_INTERPRETERS : PV_NATIVE_NEVER;
    struct pv_target *target = NULL;
    PV_TRY(pv_target_open(&tree->scope.table->context, pid, use, &target));
    enter(tree, target, parent);
    return NULL;
}

struct pv_error *pv_tree_scope_add(struct pv_tree_scope *tree, pid_t id)
{
    PV_TRY(pv_descriptors_check_room(tree->root ? PV_NEED_OPTIONAL : PV_NEED_ESSENTIAL));
    return add(tree, id, NULL);
}

void pv_tree_scope_add_ended(struct pv_tree_scope *tree, pid_t pid)
{
    enter(tree,
          pv_target_new(&tree->scope.table->context, pv_process_open_opaque(pid, NULL),
                        PV_NATIVE_NEVER),
          NULL);
}

void pv_tree_scope_add_core(struct pv_tree_scope *tree, const struct pv_core *core)
{
    enter(tree,
          pv_target_new(&tree->scope.table->context, pv_process_open_core(core),
                        tree->options.native_use),
          NULL);
}

void pv_tree_scope_watch_root(struct pv_tree_scope *tree)
{
    if (!tree->root->has_ended)
        tree->scope.wake_fd = tree->root->exit_fd =
            (int)syscall(SYS_pidfd_open, tree->root->process->pid, 0);
}

static void consider_child(void *context, pid_t child)
{
    const struct search *search = context;
    struct pv_tree_scope *tree = search->tree;
    if (child == getpid() || pv_process_table_find(tree->scope.table, child) ||
        pv_refusals_has(&tree->refusals, child) ||
        (tree->options.other_children &&
         pv_map_find(tree->options.other_children, (uint64_t)child)))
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
    return tree->options.reach == PV_REACH_DESCENDANTS ||
           (tree->options.reach == PV_REACH_INTERPRETERS && pv_target_is_launcher(target));
}

/* Nothing tells whose child an orphan was, so once there has been a Python it may be that one's. */
static bool wants_orphans(const struct pv_tree_scope *tree)
{
    return tree->options.other_children &&
           (tree->options.reach == PV_REACH_DESCENDANTS ||
            (!tree->has_had_runtime && wants_children_of(tree, tree->root)));
}

static void consider_process(void *context, pid_t parent, pid_t child)
{
    struct pv_tree_scope *tree = context;
    struct search search = {tree, pv_process_table_find(tree->scope.table, parent)};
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
    all |= !target->was_searched;
    target->was_searched = target->threads.list.count != 0;
    PV_EACH (thread, &target->threads.list)
        if (all || (*thread)->has_run)
            pv_children_of_thread(target->process->task_dir, (*thread)->tid, consider_child,
                                  &search);
}

static bool wants_any_children(const struct pv_tree_scope *tree)
{
    PV_EACH (target, &tree->scope.table->list)
        if (wants_children_of(tree, *target))
            return true;
    return wants_orphans(tree);
}

/* For the children that no target's thread lists. */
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
    pv_process_table_remove(tree->scope.table, target);
    if (target == tree->root) {
        tree->scope.wake_fd = -1;
        return;
    }
    if (!tree->unread_runtime && target->no_runtime && target->no_runtime->status == PV_UNSUPPORTED)
        tree->unread_runtime = PV_TAKE(target->no_runtime);
    pv_target_free(target);
}

static void drop_ended(struct pv_tree_scope *tree)
{
    const struct pv_process_table *table = tree->scope.table;
    for (size_t i = table->list.count; i-- > 0;)
        if (table->list.items[i]->has_ended)
            drop(tree, table->list.items[i]);
}

static bool may_have_runtime(const struct pv_tree_scope *tree, int64_t now)
{
    PV_EACH (target, &tree->scope.table->list)
        if ((*target)->runtimes.count || !tree->has_had_runtime ||
            now - (*target)->image_seen_at < YOUTH)
            return true;
    return false;
}

/* The children of a process that is exiting stay its own until its memory has been freed. */
static void search_future_orphans(struct pv_tree_scope *tree)
{
    PV_AUTO_ARRAY pv_pids descendants = {0};
    if (wants_orphans(tree))
        pv_descendants_list(
            (struct pv_descendant_search){getpid(), .skipped = tree->options.other_children},
            &descendants);
    struct search search = {tree, tree->root};
    PV_EACH (pid, &descendants)
        consider_child(&search, *pid);
}

static bool goes_on_without_root(struct pv_tree_scope *tree, int64_t now)
{
    for (int i = 0; i < LAST_SEARCHES && !may_have_runtime(tree, now); i++) {
        search_elsewhere(tree, true);
        for (size_t j = 0; j < tree->scope.table->list.count; j++)
            search_threads(tree, tree->scope.table->list.items[j], true);
        search_future_orphans(tree);
    }
    return may_have_runtime(tree, now);
}

static void visit(struct pv_scope *scope, pv_scope_visitor *visitor, void *context)
{
    struct pv_tree_scope *tree = (struct pv_tree_scope *)scope;
    int64_t now = pv_clock_now();
    bool is_full = now >= tree->next_full_search;
    if (is_full) {
        tree->next_full_search = now + (tree->lacks_child_lists ? SCAN_GAP : FULL_SEARCH_GAP);
        pv_refusals_age(&tree->refusals);
    }
    search_elsewhere(tree, is_full);
    for (size_t i = 0; i < tree->scope.table->list.count; i++) {
        struct pv_target *target = tree->scope.table->list.items[i];
        visitor(context, target);
        tree->has_had_runtime |= target->runtimes.count != 0;
        search_threads(tree, target, is_full);
    }
    drop_ended(tree);
    scope->has_ended =
        tree->root->has_ended && !(tree->options.outlasts_root && goes_on_without_root(tree, now));
}

static void release(struct pv_scope *scope)
{
    struct pv_tree_scope *tree = (struct pv_tree_scope *)scope;
    if (tree->root && pv_process_table_find(scope->table, tree->root->process->pid) != tree->root)
        pv_target_free(tree->root);
    pv_refusals_release(&tree->refusals);
    pv_error_free(tree->unread_runtime);
}

void pv_tree_scope_init(struct pv_tree_scope *tree, const struct pv_tree_options *options,
                        struct pv_process_table *table, struct pv_resolver *resolver)
{
    static const struct pv_scope_kind kind = {.visit = visit, .release = release};
    *tree = (struct pv_tree_scope){
        .scope = {&kind, table, .wake_fd = -1},
        .options = *options,
        .resolver = resolver,
        .lacks_child_lists = !pv_children_are_listed(),
    };
}

static void prepare(void *has_frames, struct pv_target *target)
{
    *(bool *)has_frames |= target->is_self_sampled || pv_target_prepare(target, pv_clock_now());
}

bool pv_tree_scope_search(struct pv_tree_scope *tree)
{
    bool has_frames = false;
    visit(&tree->scope, prepare, &has_frames);
    return has_frames;
}

bool pv_tree_scope_is_hopeless(const struct pv_tree_scope *tree)
{
    const struct pv_error *reason = tree->root->no_runtime;
    return reason && reason->status == PV_UNSUPPORTED &&
           tree->options.reach != PV_REACH_DESCENDANTS;
}

static bool is_unread(const struct pv_target *target)
{
    const struct pv_error *reason = target->no_runtime;
    return reason && reason->status != PV_ABSENT && reason->status != PV_GONE;
}

struct pv_error *pv_tree_scope_no_runtime(struct pv_tree_scope *tree)
{
    struct pv_target *root = tree->root;
    if (is_unread(root))
        return PV_TAKE(root->no_runtime);
    PV_EACH (target, &tree->scope.table->list)
        if (is_unread(*target))
            return PV_TAKE((*target)->no_runtime);
    if (tree->unread_runtime)
        return PV_TAKE(tree->unread_runtime);
    if (tree->refusals.has_told_shortage)
        return pv_descriptors_shortage();
    if (tree->options.reach == PV_REACH_DESCENDANTS)
        return pv_error_remedy(
            pv_error_new(PV_ABSENT, "no Python program was seen in process %d or its descendants",
                         root->process->pid),
            "check the pid or the command");
    if (tree->options.reach == PV_REACH_INTERPRETERS && pv_target_is_launcher(root))
        return pv_error_remedy(PV_TAKE(root->no_runtime),
                               "none was seen in its descendants either; check the command, or for "
                               "a daemon add --subprocesses and --duration");
    if (root->no_runtime && root->no_runtime->status != PV_GONE)
        return PV_TAKE(root->no_runtime);
    return pv_error_remedy(pv_error_new(PV_GONE,
                                        "process %d ended before any Python was seen in it",
                                        root->process->pid),
                           "check the pid or the command");
}
