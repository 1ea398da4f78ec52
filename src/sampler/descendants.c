#include "sampler/descendants.h"

#include "host/children.h"
#include "target/process.h"

enum {
    DESCENDANT_LIMIT = 1 << 17, /* an end to a tree that grows as fast as it is read */
    PASS_LIMIT = 4,             /* and to one whose processes exit as fast */
};

struct link {
    pid_t parent, child;
};

struct walk {
    struct pv_descendant_search search;
    bool has_child_lists;
    PV_ARRAY(struct link) links; /* of all processes, without those lists */
    pv_pids queue;
    struct pv_map seen;
    const struct pv_process *parent;
    size_t threads_read; /* of that */
};

static void walk_release(struct walk *walk)
{
    PV_ARRAY_RELEASE(&walk->links);
    PV_ARRAY_RELEASE(&walk->queue);
    pv_map_release(&walk->seen);
}

static void add_link(void *context, pid_t parent, pid_t child)
{
    struct walk *walk = context;
    PV_PUSH(&walk->links, (struct link){parent, child});
}

static void enqueue(void *context, pid_t pid)
{
    struct walk *walk = context;
    bool is_skipped = walk->search.skipped && pv_map_find(walk->search.skipped, (uint64_t)pid);
    if (!is_skipped && walk->queue.count < DESCENDANT_LIMIT &&
        (*pv_map_slot(&walk->seen, (uint64_t)pid))++ == 0)
        PV_PUSH(&walk->queue, pid);
}

static void read_thread(void *context, pid_t tid)
{
    struct walk *walk = context;
    if (!walk->search.thread_limit || walk->threads_read++ < walk->search.thread_limit)
        pv_children_of_thread(walk->parent->task_dir, tid, enqueue, walk);
}

static void enqueue_children(struct walk *walk, const struct pv_process *parent)
{
    walk->parent = parent;
    walk->threads_read = 0;
    if (walk->has_child_lists)
        pv_procfs_list(parent->task_dir, read_thread, walk);
    PV_EACH (link, &walk->links)
        if (link->parent == parent->pid)
            enqueue(walk, link->child);
}

/* Adds those that no earlier pass has seen. False if one of them has exited: its children may then
 * have moved to the ancestor after that one's list was read. */
static bool take_pass(struct walk *walk, const struct pv_process *ancestor, pv_pids *found)
{
    walk->links.count = 0;
    if (!walk->has_child_lists)
        pv_children_scan(add_link, walk);
    size_t next = walk->queue.count;
    enqueue_children(walk, ancestor);
    bool are_all_live = true;
    for (; next < walk->queue.count; next++) {
        PV_AUTO_PTR(pv_process) process = pv_process_open_opaque(walk->queue.items[next], NULL);
        enqueue_children(walk, process);
        bool is_live = pv_process_find_reader(process);
        if (is_live || walk->search.keeps_exited)
            PV_PUSH(found, process->pid);
        are_all_live &= is_live;
    }
    return are_all_live;
}

void pv_descendants_list(struct pv_descendant_search search, pv_pids *found)
{
    PV_AUTO(walk) walk = {.search = search, .has_child_lists = pv_children_are_listed()};
    found->count = 0;
    enqueue(&walk, search.ancestor);
    if (!walk.queue.count)
        return;
    PV_AUTO_PTR(pv_process) ancestor = pv_process_open_opaque(search.ancestor, NULL);
    for (int i = 0; i < PASS_LIMIT && !take_pass(&walk, ancestor, found); i++)
        ;
}
