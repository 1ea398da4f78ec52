#include "sampler/host_scope.h"

#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "source/bpf/records.h"

/* A process can be moved to another cgroup, or become readable, and nothing announces that. */
#define REVIEW_GAP (2 * PV_SECOND)

enum {
    /* A member has three, and modules and threads need theirs. */
    DESCRIPTORS_A_MEMBER = 8,
    ENDINGS_A_CALL = 256,
    /* An interpreter starts within this many samples even at the highest rate. */
    EAGER_SEARCH_LIMIT = 256,
    /* New code in a process earns it a search, for at most one part in this many of the time. */
    SEARCH_SHARE = 100,
};

void pv_census_init(struct pv_census *census, const struct pv_census_options *options,
                    pv_census_listener *on_leaving, void *context)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    *census = (struct pv_census){
        .options = *options,
        .modules = pv_modules_new_isolated(),
        .limit = PV_MIN((rlim_t)PV_BPF_PROCESS_LIMIT, files.rlim_cur / DESCRIPTORS_A_MEMBER + 1),
        .exits = epoll_create1(EPOLL_CLOEXEC),
        .on_leaving = on_leaving,
        .context = context,
    };
}

struct pv_member *pv_census_next(const struct pv_census *census, size_t *position)
{
    const struct pv_map_entry *entry = pv_map_next(&census->by_pid, position);
    return entry ? (struct pv_member *)(uintptr_t)entry->value : NULL;
}

static void free_member(struct pv_member *member)
{
    pv_target_free(member->target);
    pv_close_at(&member->exit_fd);
    free(member);
}

static void forget(struct pv_census *census, struct pv_member *member)
{
    member->target->has_ended = true;
    census->on_leaving(census->context, member);
    pv_map_remove(&census->by_pid, (uint64_t)member->target->process->pid);
    census->unheralded_count -= member->exit_fd < 0;
    free_member(member);
}

void pv_census_release(struct pv_census *census)
{
    size_t position = 0;
    for (struct pv_member *member; (member = pv_census_next(census, &position));)
        free_member(member);
    pv_map_release(&census->by_pid);
    PV_ARRAY_RELEASE(&census->ended);
    pv_map_release(&census->missed_at);
    pv_exited_release(&census->gone);
    pv_modules_free(census->modules);
    pv_close_at(&census->exits);
}

void pv_census_drop_notes(struct pv_census *census)
{
    size_t position = 0;
    for (struct pv_member *member; (member = pv_census_next(census, &position));)
        pv_target_drop_notes(member->target);
    pv_exited_release(&census->gone);
}

static void make_room(struct pv_census *census)
{
    if (census->by_pid.count < census->limit)
        return;
    struct pv_member *quietest = NULL;
    size_t position = 0;
    for (struct pv_member *member; (member = pv_census_next(census, &position));)
        if (!quietest || member->seen_at < quietest->seen_at)
            quietest = member;
    if (quietest)
        forget(census, quietest);
}

static void enrol(struct pv_census *census, struct pv_member *member)
{
    pid_t pid = member->target->process->pid;
    make_room(census);
    member->exit_fd = (int)syscall(SYS_pidfd_open, pid, 0);
    struct epoll_event event = {.events = EPOLLIN, .data.u64 = (uint64_t)pid};
    if (member->exit_fd >= 0 && epoll_ctl(census->exits, EPOLL_CTL_ADD, member->exit_fd, &event))
        pv_close_at(&member->exit_fd);
    census->unheralded_count += member->exit_fd < 0;
    pv_map_set_pointer(&census->by_pid, (uint64_t)pid, member);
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
static struct pv_error *open_readable(struct pv_census *census, pid_t pid,
                                      struct pv_target **target)
{
    PV_TRY(pv_target_open(pid, census->modules, target));
    (*target)->skips_runtimes = census->options.skips_runtimes;
    pv_jit_share_ledger((*target)->jit, &census->ledger);
    if ((*target)->process->exec_mark_address)
        return NULL;
    bool is_foreign = has_32_bits((*target)->process);
    pv_target_free(PV_TAKE(*target));
    return is_foreign ? pv_error_new(PV_FAILED, "process %d runs a 32-bit program", pid)
                      : pv_error_new(PV_GONE, "process %d is in mid-exec", pid);
}

/* NULL if the process has ended, or is in mid-exec. */
static struct pv_member *examine(struct pv_census *census, pid_t pid, bool was_complained_of)
{
    struct pv_member found = {.exit_fd = -1, .membership = PV_MEMBER_UNWANTED};
    PV_AUTO_PTR(pv_process) outside = NULL;
    if (!pv_selection_is_everyone(census->options.selection)) {
        outside = pv_process_open_opaque(pid, NULL);
        if (!pv_process_find_reader(outside))
            return NULL;
    }
    if (!outside || pv_selection_has(census->options.selection, outside)) {
        PV_AUTO_PTR(pv_error) error = open_readable(census, pid, &found.target);
        if (error && error->status == PV_GONE)
            return NULL;
        found.membership = !error                            ? PV_MEMBER_READABLE
                           : error->status == PV_UNSUPPORTED ? PV_MEMBER_KERNEL_THREAD
                                                             : PV_MEMBER_UNREADABLE;
        found.was_complained_of = found.membership == PV_MEMBER_UNREADABLE;
        if (found.was_complained_of && !was_complained_of)
            pv_error_log_add(&census->complaints, error);
    }
    if (!found.target)
        found.target = pv_target_new(PV_TAKE(outside) ?: pv_process_open_opaque(pid, NULL), NULL);
    struct pv_member *member = PV_NEW(struct pv_member);
    *member = found;
    return member;
}

/* The remote engine follows an exec by itself, if it is the first to see it. */
static bool is_same_program(const struct pv_member *member)
{
    struct pv_process *process = member->target->process;
    return member->membership == PV_MEMBER_READABLE && member->target->image == 0 &&
           pv_process_find_reader(process) && !pv_process_has_execed(process);
}

static bool passes_review(const struct pv_census *census, struct pv_member *member, int64_t now)
{
    if (now - member->reviewed_at < REVIEW_GAP)
        return true;
    member->reviewed_at = now;
    bool is_wanted = pv_selection_has(census->options.selection, member->target->process);
    return member->membership != PV_MEMBER_UNREADABLE &&
           is_wanted == (member->membership != PV_MEMBER_UNWANTED);
}

struct pv_member *pv_census_meet(struct pv_census *census, pid_t pid, bool is_doubted,
                                 int64_t sampled_at, int64_t now)
{
    struct pv_member *known = pv_census_find(census, pid);
    /* Only a later sample can be of a program that is there now. */
    const uint64_t *missed_at = pv_map_find(&census->missed_at, (uint64_t)pid);
    if (missed_at && sampled_at < (int64_t)*missed_at && !known)
        return NULL;
    if (known) {
        known->seen_at = now;
        if ((!is_doubted || is_same_program(known)) && passes_review(census, known, now))
            return known;
    }
    struct pv_member *member = examine(census, pid, known && known->was_complained_of);
    if (!member) {
        *pv_map_slot(&census->missed_at, (uint64_t)pid) = (uint64_t)now;
        return known;
    }
    if (known)
        forget(census, known);
    member->met_at = member->seen_at = member->reviewed_at = now;
    enrol(census, member);
    return member;
}

/* Ruling out a runtime can take a scan of the program's data, so it is done again only each time
 * that the member's age has doubled, or new code has been seen in it. */
static bool is_search_due(const struct pv_member *member, int64_t now)
{
    const struct pv_target *target = member->target;
    if (!target->no_runtime ||
        (target->no_runtime->is_early && member->search_count < EAGER_SEARCH_LIMIT))
        return true;
    /* A JVM has new code all the time. */
    bool has_new_code = !target->host.language && target->space &&
                        pv_address_space_changes(target->space) != member->searched_changes;
    int64_t waited = now - member->searched_at;
    return waited > member->searched_at - member->met_at ||
           (has_new_code && waited > member->search_cost * SEARCH_SHARE);
}

void pv_census_search(struct pv_census *census, struct pv_member *member, int64_t now)
{
    struct pv_target *target = member->target;
    if (member->membership != PV_MEMBER_READABLE || target->runtime || !is_search_due(member, now))
        return;
    int64_t start = pv_clock_read(CLOCK_THREAD_CPUTIME_ID);
    pv_target_search(target);
    member->search_cost = pv_clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
    member->searched_at = now;
    member->search_count++;
    member->searched_changes = target->space ? pv_address_space_changes(target->space) : 0;
    if (target->no_runtime && target->no_runtime->status != PV_ABSENT &&
        !member->was_complained_of) {
        member->was_complained_of = true;
        pv_error_log_add(&census->complaints,
                         pv_error_context(target->no_runtime, "process %d", target->process->pid));
    }
}

enum pv_loss pv_census_loss(const struct pv_member *member)
{
    const struct pv_target *target = member->target;
    if (member->membership == PV_MEMBER_UNREADABLE)
        return PV_LOSS_UNREADABLE;
    bool has_runtime =
        target->runtime || (target->no_runtime && target->no_runtime->status == PV_UNSUPPORTED);
    return has_runtime ? PV_LOSS_RUNTIME_UNREAD : PV_LOSS_NONE;
}

static bool has_ended(const struct pv_member *member)
{
    return !pv_process_find_reader(member->target->process);
}

void pv_census_note_ended(struct pv_census *census)
{
    struct epoll_event events[ENDINGS_A_CALL];
    int count = epoll_wait(census->exits, events, ENDINGS_A_CALL, 0);
    for (int i = 0; i < count; i++)
        PV_PUSH(&census->ended, (pid_t)events[i].data.u64);
    size_t position = 0;
    for (const struct pv_member *member;
         census->unheralded_count && (member = pv_census_next(census, &position));)
        if (member->exit_fd < 0 && has_ended(member))
            PV_PUSH(&census->ended, member->target->process->pid);
}

void pv_census_forget_ended(struct pv_census *census)
{
    PV_EACH (pid, &census->ended) {
        /* A successor with the same pid may have been met in between. */
        struct pv_member *member = pv_census_find(census, *pid);
        if (member && has_ended(member))
            forget(census, member);
    }
    census->ended.count = 0;
    pv_map_clear(&census->missed_at);
}
