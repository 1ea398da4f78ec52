#include "recorder/stuck/job_watch.h"

#include "base/alloc.h"
#include "base/log.h"
#include "sampler/descendants.h"
#include "sampler/descriptors.h"
#include "source/perf/write_event.h"

#define SHORTEST_GAP (10 * PV_MILLISECOND)
#define LONGEST_USUAL_GAP (5 * PV_SECOND)

enum {
    POLLS_IN_LIMIT = 10 /* where they are cheap */
};

void pv_job_watch_init(struct pv_job_watch *job, int64_t limit, int interrupt_fd,
                       const struct pv_map *other_children)
{
    *job = (struct pv_job_watch){
        .targets.is_host_wide = true, /* so that programs without Python are seldom searched */
        .stays = {limit, pv_write_events_work(), .interrupt_fd = interrupt_fd},
        .other_children = other_children,
    };
    pv_log_detail("hardware watchpoints %s",
                  job->stays.has_watchpoints ? "work" : "cannot be used");
}

struct pv_error *pv_job_watch_add(struct pv_job_watch *job, pid_t pid)
{
    PV_TRY(pv_descriptors_check_room(PV_NEED_OPTIONAL));
    PV_AUTO_PTR(pv_target) target = NULL;
    PV_TRY(pv_target_open(&job->targets, pid, PV_NATIVE_NEVER, &target));
    if (!(*pv_map_slot(&job->pids, (uint64_t)target->process->pid))++)
        PV_PUSH(&job->list, (struct pv_process_watch){PV_TAKE(target), .is_root = true});
    return NULL;
}

static void find_roots(struct pv_job_watch *job)
{
    PV_EACH (watch, &job->list) {
        const struct pv_process *process = watch->target->process;
        PV_AUTO_FREE char *path = pv_sprintf("%d/stat", process->pid);
        struct pv_stat stat;
        watch->is_root = pv_procfs_read_stat(process->task_dir, path, &stat) &&
                         !pv_map_find(&job->pids, (uint64_t)stat.parent);
    }
}

/* `refused` gets those that still cannot be read. */
static void add_descendants(struct pv_job_watch *job, struct pv_descendant_search search,
                            struct pv_map *refused)
{
    PV_AUTO_ARRAY pv_pids found = {0};
    pv_descendants_list(search, &found);
    PV_EACH (pid, &found) {
        if (*pid == getpid() || pv_map_find(&job->pids, (uint64_t)*pid))
            continue;
        PV_AUTO_PTR(pv_error) error = pv_job_watch_add(job, *pid);
        if (!error)
            job->list.items[job->list.count - 1].is_root = false;
        if (!error || error->status == PV_GONE)
            continue;
        if (!pv_map_find(&job->refused, (uint64_t)*pid))
            pv_log_note("not watching process %d: %s", *pid, error->message);
        pv_map_slot(refused, (uint64_t)*pid);
    }
}

static void search(struct pv_job_watch *job)
{
    PV_AUTO(pv_map) refused = {0};
    if (job->other_children)
        add_descendants(
            job, (struct pv_descendant_search){getpid(), .skipped = job->other_children}, &refused);
    for (size_t i = 0; !job->other_children && i < job->list.count; i++)
        if (job->list.items[i].is_root)
            add_descendants(
                job,
                (struct pv_descendant_search){.ancestor = job->list.items[i].target->process->pid},
                &refused);
    PV_SWAP(job->refused, refused);
}

/* Their children are now roots. */
static void drop_ended(struct pv_job_watch *job)
{
    size_t kept = 0, count = job->list.count;
    PV_EACH (watch, &job->list) {
        job->has_had_interpreter |= watch->has_had_interpreter;
        if (watch->target->has_ended) {
            pv_map_remove(&job->pids, (uint64_t)watch->target->process->pid);
            pv_process_watch_release(watch);
        } else {
            job->list.items[kept++] = *watch;
        }
    }
    job->list.count = kept;
    if (kept < count)
        find_roots(job);
}

/* The cost of waking counts too. */
static void note_turn(struct pv_job_watch *job, struct pv_pace *pace)
{
    int64_t before = job->cpu_time, limit = job->stays.limit;
    job->cpu_time = pv_clock_thread();
    int64_t usual = PV_MIN(limit / POLLS_IN_LIMIT, LONGEST_USUAL_GAP);
    pv_pace_note(pace, job->cpu_time - before, PV_MAX(usual, SHORTEST_GAP),
                 PV_MAX(limit, SHORTEST_GAP));
}

bool pv_job_watch_step(struct pv_job_watch *job)
{
    if (pv_clock_now() >= job->searches.due) {
        search(job);
        note_turn(job, &job->searches);
    }
    job->due = INT64_MAX;
    job->stays.process_count = job->list.count;
    PV_EACH (watch, &job->list) {
        if (!pv_process_watch_poll(watch, &job->stays, &job->due))
            continue;
        PV_AUTO(pv_text) sentence = {0};
        pv_process_watch_describe(watch, &job->stays, &sentence);
        pv_log_note("%s", pv_text_string(&sentence));
        return true;
    }
    drop_ended(job);
    note_turn(job, &job->polls);
    job->due = PV_MIN(job->due, job->polls.due);
    return false;
}

void pv_job_watch_restart(struct pv_job_watch *job)
{
    PV_EACH (watch, &job->list)
        pv_process_watch_restart(watch);
}

void pv_job_watch_list_roots(struct pv_job_watch *job, pv_pids *roots)
{
    search(job);
    find_roots(job);
    PV_EACH (watch, &job->list)
        if (watch->is_root && pv_process_find_reader(watch->target->process))
            PV_PUSH(roots, watch->target->process->pid);
}

void pv_job_watch_release(struct pv_job_watch *job)
{
    PV_EACH (watch, &job->list)
        pv_process_watch_release(watch);
    PV_ARRAY_RELEASE(&job->list);
    pv_map_release(&job->pids);
    pv_map_release(&job->refused);
    PV_ARRAY_RELEASE(&job->stays.stack.frames);
    pv_target_context_release(&job->targets);
}
