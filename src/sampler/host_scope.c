#include "sampler/host_scope.h"

#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "source/bpf/records.h"

/* A process can be moved to another cgroup, or become readable, and nothing announces that. */
#define REVIEW_GAP (2 * PV_SECOND)

enum {
    /* A target has four, and modules and threads need theirs. */
    DESCRIPTORS_A_TARGET = 8,
    ENDINGS_A_CALL = 256,
};

static void drop(struct pv_host_scope *host, struct pv_target *target)
{
    host->count_without_pidfd -= target->exit_fd < 0;
    pv_process_table_remove(host->scope.table, target);
    pv_target_free(target);
}

static void make_room(struct pv_host_scope *host)
{
    const struct pv_process_table *table = host->scope.table;
    if (table->list.count < host->limit)
        return;
    struct pv_target *quietest = table->list.items[0];
    PV_EACH (target, &table->list)
        if ((*target)->sampled_at < quietest->sampled_at)
            quietest = *target;
    drop(host, quietest);
}

static void add(struct pv_host_scope *host, struct pv_target *target)
{
    pid_t pid = target->process->pid;
    make_room(host);
    target->exit_fd = (int)syscall(SYS_pidfd_open, pid, 0);
    struct epoll_event event = {.events = EPOLLIN, .data.u64 = (uint64_t)pid};
    if (target->exit_fd >= 0 && epoll_ctl(host->exits, EPOLL_CTL_ADD, target->exit_fd, &event))
        pv_close_at(&target->exit_fd);
    host->count_without_pidfd += target->exit_fd < 0;
    pv_process_table_add(host->scope.table, target);
}

static bool has_32_bits(struct pv_process *process)
{
    PV_AUTO(pv_text) text = {0};
    struct pv_stat stat;
    return pv_process_read_entry(process, "stat", PV_PAGE_SIZE, &text) &&
           pv_procfs_parse_stat(pv_procfs_cursor(&text), &stat) && stat.stack_start &&
           stat.stack_start <= UINT32_MAX;
}

/* Fails as pv_target_open() does, but with PV_GONE also between two programs. */
static struct pv_error *open_readable(struct pv_target_context *context, pid_t pid,
                                      struct pv_target **opened)
{
    PV_AUTO_PTR(pv_target) target = NULL;
    PV_TRY(pv_target_open(context, pid, PV_NATIVE_ALWAYS, &target));
    if (!target->process->at_random_address && pv_process_is_hung(target->process))
        return pv_process_hang_error(target->process);
    if (!target->process->at_random_address)
        return has_32_bits(target->process)
                   ? pv_error_new(PV_FAILED, "process %d runs a 32-bit program", pid)
                   : pv_error_new(PV_GONE, "process %d is in mid-exec", pid);
    *opened = PV_TAKE(target);
    return NULL;
}

/* NULL if the process has ended, or is in mid-exec. */
static struct pv_target *examine(struct pv_host_scope *host, pid_t pid, bool was_reported)
{
    struct pv_target_context *context = &host->scope.table->context;
    enum pv_target_access access = PV_TARGET_UNWANTED;
    PV_AUTO_PTR(pv_process) opaque = NULL;
    if (!pv_selection_is_everyone(host->options.selection)) {
        opaque = pv_process_open_opaque(pid, NULL);
        if (!pv_process_find_reader(opaque))
            return NULL;
    }
    struct pv_target *target = NULL;
    if (!opaque || pv_selection_has(host->options.selection, opaque)) {
        PV_AUTO_PTR(pv_error) error = open_readable(context, pid, &target);
        if (!error || error->status == PV_GONE)
            return target;
        access = error->status == PV_UNSUPPORTED ? PV_TARGET_KERNEL_THREAD : PV_TARGET_UNREADABLE;
        /* A hang has a line of its own: see hangs.h. */
        if (access == PV_TARGET_UNREADABLE && error->status != PV_ABSENT && !was_reported)
            pv_error_log_add(&host->errors, error);
    }
    target = pv_target_new(context, PV_TAKE(opaque) ?: pv_process_open_opaque(pid, NULL),
                           PV_NATIVE_NEVER);
    target->access = access;
    target->was_reported = access == PV_TARGET_UNREADABLE;
    return target;
}

static bool has_ended(const struct pv_target *target)
{
    return !pv_process_find_reader(target->process);
}

/* Only a readable process shows an exec. Of any other, the source may know. */
static bool is_same_program(const struct pv_target *target, const struct pv_seen_process *seen)
{
    if (seen->is_known)
        return true;
    if (target->access == PV_TARGET_READABLE)
        return !has_ended(target) && !pv_process_has_surely_execed(target->process);
    return !seen->stack_start || seen->stack_start == target->process->stack_start;
}

static bool passes_review(const struct pv_host_scope *host, struct pv_target *target, int64_t now)
{
    if (now - target->reviewed_at < REVIEW_GAP)
        return true;
    target->reviewed_at = now;
    bool is_wanted = pv_selection_has(host->options.selection, target->process);
    return target->access != PV_TARGET_UNREADABLE &&
           is_wanted == (target->access != PV_TARGET_UNWANTED);
}

/* The target with that pid, made or replaced as needed. If the process has ended or is in mid-exec,
 * it is the target that there was, or NULL. */
static struct pv_target *find(struct pv_host_scope *host, const struct pv_seen_process *seen,
                              int64_t now)
{
    struct pv_target *known = pv_process_table_find(host->scope.table, seen->pid);
    /* It was found gone after this sample was taken, so it need not be examined again. */
    const uint64_t *missed_at = pv_map_find(&host->missed_at, (uint64_t)seen->pid);
    if (missed_at && seen->time < (int64_t)*missed_at)
        return known;
    if (known && is_same_program(known, seen) && passes_review(host, known, now))
        return known;

    struct pv_target *target = examine(host, seen->pid, known && known->was_reported);
    if (!target) {
        *pv_map_slot(&host->missed_at, (uint64_t)seen->pid) = (uint64_t)now;
        return known;
    }
    if (known)
        drop(host, known);
    target->reviewed_at = now;
    add(host, target);
    return target;
}

static void detect(struct pv_host_scope *host, struct pv_target *target, int64_t now)
{
    target->detection.has_run = true;
    if (target->access != PV_TARGET_READABLE || !pv_target_detect(target, now) ||
        !target->no_runtime || target->no_runtime->status == PV_ABSENT || target->was_reported)
        return;
    target->was_reported = true;
    pv_error_log_add(&host->errors,
                     pv_error_context(target->no_runtime, "process %d", target->process->pid));
}

static enum pv_loss loss_of(const struct pv_target *target)
{
    if (target->access == PV_TARGET_UNREADABLE)
        return PV_LOSS_UNREADABLE;
    bool has_interpreter = pv_target_interpreter(target) ||
                           (target->no_runtime && target->no_runtime->status == PV_UNSUPPORTED);
    return has_interpreter ? PV_LOSS_RUNTIME_UNREAD : PV_LOSS_NONE;
}

static struct pv_target *admit(void *context, const struct pv_seen_process *seen,
                               enum pv_loss *loss)
{
    struct pv_host_scope *host = context;
    int64_t now = pv_clock_now();
    struct pv_target *target = find(host, seen, now);
    if (target) {
        target->sampled_at = now;
        pv_map_slot(&host->sampled, (uint64_t)seen->pid);
        /* /proc does not give it for a process that is unreadable, or whose first thread has ended.
         */
        target->process->stack_start = target->process->stack_start ?: seen->stack_start;
    }
    if (target ? target->access == PV_TARGET_UNWANTED
               : !pv_selection_is_everyone(host->options.selection))
        return NULL;

    if (target && (!seen->stack_start || seen->stack_start == target->process->stack_start)) {
        detect(host, target, now);
        *loss = loss_of(target);
    } else {
        target = NULL;
        *loss = PV_LOSS_PROGRAM_GONE;
    }
    if (host->options.only_interpreters && *loss != PV_LOSS_RUNTIME_UNREAD)
        return NULL;
    return target
               ?: pv_exited_target(&host->exited, &host->scope.table->context, seen->pid,
                                   seen->name ?: "[unknown]", seen->time);
}

struct pv_discovery pv_host_scope_discovery(struct pv_host_scope *host)
{
    return (struct pv_discovery){admit, host};
}

/* Before the sources deliver, so that all samples of these processes are in when they are dropped.
 */
static void note_ended(struct pv_scope *scope)
{
    struct pv_host_scope *host = (struct pv_host_scope *)scope;
    struct epoll_event events[ENDINGS_A_CALL];
    int count = epoll_wait(host->exits, events, ENDINGS_A_CALL, 0);
    for (int i = 0; i < count; i++)
        PV_PUSH(&host->ended, (pid_t)events[i].data.u64);
    if (host->count_without_pidfd)
        PV_EACH (target, &scope->table->list)
            if ((*target)->exit_fd < 0 && has_ended(*target))
                PV_PUSH(&host->ended, (*target)->process->pid);
}

static void visit(struct pv_scope *scope, pv_scope_visitor *visitor, void *context)
{
    struct pv_host_scope *host = (struct pv_host_scope *)scope;
    PV_EACH (pid, &host->ended) {
        /* A successor with the same pid may have been met in between. */
        struct pv_target *target = pv_process_table_find(scope->table, *pid);
        if (target && has_ended(target))
            drop(host, target);
    }
    size_t position = 0;
    for (const struct pv_map_entry *entry; (entry = pv_map_next(&host->sampled, &position));) {
        struct pv_target *target = pv_process_table_find(scope->table, (pid_t)entry->key);
        if (target)
            visitor(context, target);
    }
    host->ended.count = 0;
    pv_map_clear(&host->sampled);
    pv_map_clear(&host->missed_at);
    scope->has_ended = pv_selection_has_ended(host->options.selection);
}

static void release(struct pv_scope *scope)
{
    struct pv_host_scope *host = (struct pv_host_scope *)scope;
    PV_ARRAY_RELEASE(&host->ended);
    pv_map_release(&host->sampled);
    pv_map_release(&host->missed_at);
    pv_exited_release(&host->exited);
    pv_close_at(&host->exits);
}

void pv_host_scope_init(struct pv_host_scope *host, const struct pv_host_options *options,
                        struct pv_process_table *table)
{
    static const struct pv_scope_kind kind = {note_ended, visit, release};
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    *host = (struct pv_host_scope){
        .scope = {&kind, table, .wake_fd = -1},
        .options = *options,
        .limit = PV_MIN((rlim_t)PV_BPF_PROCESS_LIMIT, files.rlim_cur / DESCRIPTORS_A_TARGET + 1),
        .exits = epoll_create1(EPOLL_CLOEXEC),
    };
    enum pv_loss loss;
    PV_EACH (chosen, &options->selection->processes)
        admit(host, &(struct pv_seen_process){(*chosen)->pid, .time = pv_clock_now()}, &loss);
}
