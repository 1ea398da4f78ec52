#include "source/owners/process_owner.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "host/children.h"
#include "host/holders/holders.h"

#define FILES_LIFETIME PV_SECOND

enum {
    /* A descriptor takes about 2 µs. */
    DUMP_DESCRIPTOR_LIMIT = 250000,
    DESCRIPTOR_LIMIT = 2048,
    PARENT_THREAD_LIMIT = 64,
    LISTING_SPACING = 200, /* it gets this small a share of time */
    SEARCH_COST = 2,
};

static void add_child(void *context, pid_t child)
{
    struct pv_pass *pass = context;
    if (!pv_map_find(pass->targets, (uint64_t)child))
        pv_open_files_add(&pass->files, child);
}

static void add_family(struct pv_pass *pass, const struct pv_target *target)
{
    const struct pv_threads *threads = &target->threads;
    pv_open_files_add(&pass->files, target->process->pid);
    for (size_t i = 0;
         i < PV_MIN(threads->list.count, (size_t)PARENT_THREAD_LIMIT) && pass->files.room; i++)
        pv_children_of_thread(target->process->task_dir, threads->list.items[i]->tid, add_child,
                              pass);
}

static void list_files(struct pv_pass *pass, const struct pv_thread_wait *wait)
{
    bool is_old =
        wait->began > pass->files_read_at || pass->time - pass->files_read_at > FILES_LIFETIME;
    if (pass->files_read_at == pass->time ||
        (!pass->is_thorough && (!is_old || pass->time < pass->files_due)))
        return;
    int64_t began = pv_clock_thread();
    pv_open_files_begin(&pass->files, pass->is_thorough ? DUMP_DESCRIPTOR_LIMIT : DESCRIPTOR_LIMIT);
    if (pass->is_thorough) {
        pv_open_files_add_all(&pass->files);
    } else {
        size_t position = 0;
        for (struct pv_target *target; (target = pv_pass_next_target(pass, &position));)
            add_family(pass, target);
    }
    pv_open_files_end(&pass->files);
    pass->files_read_at = pass->time;
    pass->files_due = pass->time + (pv_clock_thread() - began) * LISTING_SPACING;
}

static pid_t find_holder(struct pv_pass *pass, const struct pv_waiter *waiter,
                         const struct pv_map *ignored)
{
    const struct pv_thread_wait *wait = &waiter->state->wait;
    struct pv_process *process = waiter->target->process;
    if (process->core)
        return 0;
    list_files(pass, wait);
    pass->files.reads = 0;
    pid_t pid = wait->class == PV_WAIT_FOR_PIPE
                    ? pv_holder_of_pipes(&pass->files, process, &wait->request, ignored)
                    : pv_holder_of_lock(&pass->files, process, &wait->request);
    pass->budget -= PV_MIN(pass->budget, pass->files.reads);
    return pid;
}

static pid_t find_child(struct pv_pass *pass, const struct pv_waiter *waiter)
{
    struct pv_thread_wait *wait = &waiter->state->wait;
    const struct pv_threads *threads = &waiter->target->threads;
    bool is_any = wait->request.kind == PV_REQUEST_CHILD && !wait->request.id;
    bool lists_children = is_any || threads->process->in_other_pid_namespace;
    if (lists_children && !pv_pass_spend(pass, threads->list.count))
        return 0;
    pid_t pid = pv_awaited_child(threads, &wait->request);
    wait->known_owner = is_any ? 0 : pid;
    return pid;
}

/* The longer a search has failed, the less often it is made. */
static pid_t find_pid(struct pv_pass *pass, const struct pv_waiter *waiter)
{
    struct pv_thread_wait *wait = &waiter->state->wait;
    if (wait->known_owner)
        return wait->known_owner;
    if ((!pass->is_thorough && pass->time < wait->next_search) || !pv_pass_spend(pass, SEARCH_COST))
        return 0;
    pid_t pid = wait->class == PV_WAIT_FOR_CHILD ? find_child(pass, waiter)
                                                 : find_holder(pass, waiter, &(struct pv_map){0});
    if (!pid)
        wait->next_search = pass->time + (pass->time - wait->began);
    return pid;
}

/* A program ends by way of its main thread. A pipe to itself may be for its signal handlers. */
static struct pv_wait_owner owner_of(struct pv_pass *pass, const struct pv_waiter *waiter,
                                     pid_t pid)
{
    enum pv_wait_class class = waiter->state->wait.class;
    struct pv_target *target = pid ? pv_map_pointer(pass->targets, (uint64_t)pid) : NULL;
    struct pv_thread *main = target ? pv_threads_find(&target->threads, pid) : NULL;
    if (!main || main->activity == PV_ACTIVITY_ENDED || !pv_target_interpreter(target) ||
        (class != PV_WAIT_FOR_CHILD && target->threads.list.count > 1) ||
        (class != PV_WAIT_FOR_FILE_LOCK && target == waiter->target))
        return (struct pv_wait_owner){.pid = pid};
    return pv_owner_thread(target, main);
}

struct pv_wait_owner pv_process_owner_find(struct pv_pass *pass, const struct pv_waiter *waiter)
{
    return owner_of(pass, waiter, find_pid(pass, waiter));
}

struct pv_wait_owner pv_process_owner_find_other(struct pv_pass *pass,
                                                 const struct pv_waiter *waiter,
                                                 const struct pv_map *ignored)
{
    return owner_of(pass, waiter, find_holder(pass, waiter, ignored));
}

const char *pv_process_owner_name(const struct pv_waiter *waiter)
{
    struct pv_thread_waits *state = waiter->state;
    if (state->named_pid == waiter->owner.pid || waiter->target->process->core)
        return state->pid_name;
    PV_AUTO_FREE char *path = pv_sprintf("/proc/%d/stat", waiter->owner.pid);
    struct pv_stat stat = {0};
    pv_procfs_read_stat(AT_FDCWD, path, &stat);
    memcpy(state->pid_name, stat.name, sizeof(stat.name));
    state->named_pid = waiter->owner.pid;
    return state->pid_name;
}
