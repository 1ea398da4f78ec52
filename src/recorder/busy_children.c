#include "recorder/busy_children.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/clock.h"
#include "sampler/descendants.h"

#define SHORTEST_GAP (100 * PV_MILLISECOND)
#define LONGEST_GAP (2 * PV_SECOND)

enum {
    /* These keep a check from holding up a tick for long, and all of them to a small share of a
     * CPU.
     */
    THREAD_LIMIT = 32,
    MOST_SEARCHES = 2,
    GAP_FOR_COST = 500,
    /* Less than one part in this many of the run is no work worth a hint. */
    LEAST_SHARE = 20,
};

static int64_t cpu_time(pid_t pid)
{
    clockid_t clock;
    return clock_getcpuclockid(pid, &clock) == 0 ? pv_clock_read(clock) : 0;
}

/* For a CPU, by its main thread. A busy machine gives a process that works only a part of one. */
static int64_t time_waited(struct pv_process *process)
{
    PV_AUTO(pv_text) schedstat = {0};
    pv_process_read_entry(process, "schedstat", PV_PAGE_SIZE, &schedstat);
    struct pv_cursor fields = pv_procfs_cursor(&schedstat);
    uint64_t ran, waited;
    return pv_cursor_number(&fields, 10, &ran) && pv_cursor_number(&fields, 10, &waited)
               ? (int64_t)waited
               : 0;
}

/* Since the last check, or since it started. The total is kept in `times` for the next. */
static int64_t increase(const struct pv_busy_children *children, pid_t pid, int64_t total,
                        struct pv_map *times)
{
    *pv_map_slot(times, (uint64_t)pid) = (uint64_t)total;
    const uint64_t *before = pv_map_find(&children->times, (uint64_t)pid);
    return PV_MAX(total - (before ? (int64_t)*before : 0), 0);
}

/* A child that is caught running stands for the whole span, as a sample does: others of its kind
 * may have come and gone. */
static int64_t time_at_work(pid_t pid, int64_t used, int64_t span)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/%d/stat", pid);
    struct pv_stat stat;
    bool is_running =
        used < span / 2 && pv_procfs_read_stat(AT_FDCWD, path, &stat) && stat.state == 'R';
    return is_running ? span : used;
}

static bool runs_python(pid_t pid)
{
    PV_AUTO(pv_target_context) context = {0};
    PV_AUTO_PTR(pv_target) target = NULL;
    PV_AUTO_PTR(pv_error) error = pv_target_open(&context, pid, PV_NATIVE_NEVER, &target);
    return !error && pv_target_detect(target, pv_clock_now()) &&
           pv_target_loads_interpreter(target);
}

static int64_t work_below(struct pv_busy_children *children, const struct pv_tree_scope *tree,
                          int64_t span, struct pv_map *times)
{
    PV_AUTO_ARRAY pv_pids descendants = {0};
    pv_descendants_list(
        (struct pv_descendant_search){tree->root->process->pid, .thread_limit = THREAD_LIMIT},
        &descendants);
    int64_t work = 0;
    int searches = 0;
    PV_EACH (pid, &descendants) {
        if (pv_process_table_find(tree->scope.table, *pid))
            continue;
        int64_t used = increase(children, *pid, cpu_time(*pid), times);
        if (!used || work >= span)
            continue;
        if (!pv_map_find(&children->are_python, (uint64_t)*pid)) {
            if (searches++ >= MOST_SEARCHES || !runs_python(*pid))
                continue;
            pv_map_slot(&children->are_python, (uint64_t)*pid);
        }
        work += time_at_work(*pid, used, span);
    }
    return PV_MIN(work, span);
}

static void check(struct pv_busy_children *children, const struct pv_tree_scope *tree, int64_t now)
{
    int64_t span = children->began ? now - children->checked_at : 0, own = 0;
    children->began = children->began ?: now;
    children->checked_at = now;
    struct pv_map times = {0};
    PV_EACH (target, &tree->scope.table->list) {
        struct pv_process *process = (*target)->process;
        int64_t total = cpu_time(process->pid) + time_waited(process);
        own += increase(children, process->pid, total, &times);
    }
    children->own_time += PV_MIN(own, span);
    if (!span || own < span / 2)
        children->busy_time += work_below(children, tree, span, &times);
    pv_map_release(&children->times);
    children->times = times;
    if (children->are_python.count > times.count)
        pv_map_clear(&children->are_python);
}

void pv_busy_children_check(struct pv_busy_children *children, const struct pv_tree_scope *tree,
                            int64_t now)
{
    if (tree->options.reach == PV_REACH_DESCENDANTS)
        children->next_check = INT64_MAX;
    if (now < children->next_check)
        return;
    int64_t start = pv_clock_thread();
    check(children, tree, now);
    int64_t cost = pv_clock_thread() - start;
    int64_t age = now - children->began;
    int64_t gap = PV_MAX(PV_MIN(age / 2, LONGEST_GAP), PV_MIN(age, cost * GAP_FOR_COST));
    children->next_check = now + PV_MAX(gap, SHORTEST_GAP);
}

void pv_busy_children_check_last(struct pv_busy_children *children,
                                 const struct pv_tree_scope *tree)
{
    children->next_check = 0;
    if (!tree->root->has_ended)
        pv_busy_children_check(children, tree, pv_clock_now());
}

const char *pv_busy_children_hint(const struct pv_busy_children *children)
{
    if (children->busy_time <= 2 * children->own_time ||
        children->busy_time * LEAST_SHARE <= children->checked_at - children->began)
        return NULL;
    return "The process is idle while its Python children are busy. To include them, use -s.";
}

void pv_busy_children_release(struct pv_busy_children *children)
{
    pv_map_release(&children->times);
    pv_map_release(&children->are_python);
}
