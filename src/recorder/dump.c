#include "recorder/dump.h"

#include <inttypes.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/log.h"
#include "sampler/rank.h"
#include "sampler/signals.h"
#include "target/core/core.h"

/* The host is the one whose pids are shown, also for a process in a container. A core does not say
 * where it is from. */
static void place_processes(struct pv_sampler *sampler, struct pv_profile *profile)
{
    struct utsname system = {0};
    uname(&system);
    PV_AUTO(pv_rank_finder) finder = {0};
    PV_EACH (process, &profile->processes) {
        struct pv_target *target = pv_process_table_find(&sampler->table, process->pid);
        struct pv_rank rank = target ? pv_rank_find(&finder, target->process) : (struct pv_rank){0};
        process->placement = (struct pv_placement){
            .host = sampler->tree.root->process->core
                        ? 0
                        : pv_profile_add_string(profile, system.nodename),
            .rank = rank.number,
            .has_rank = rank.is_known,
            .inherits_rank = rank.is_inherited,
        };
    }
}

static void tick(struct pv_sampler *sampler, struct pv_profile *profile)
{
    pv_sampler_take_one_tick(sampler);
    place_processes(sampler, profile);

    /* A thread that was slow to stop came after younger ones. */
    if (profile->timeline.count)
        qsort_r(profile->timeline.items, profile->timeline.count, sizeof(struct pv_timeline_row),
                pv_profile_compare_threads, profile);
}

/* The last error is kept, as it becomes the command's if no process could be read. */
struct failures {
    struct pv_error *last;
    size_t count;
};

static void add_failure(struct failures *failures, struct pv_error *error)
{
    if (!error)
        return;
    if (failures->last)
        pv_log_error(failures->last);
    pv_error_free(failures->last);
    failures->last = error;
    failures->count++;
}

static struct pv_error *why_left_out(struct pv_sampler *sampler, const struct pv_profile *profile,
                                     pid_t pid)
{
    PV_EACH (thread, &profile->threads)
        if (profile->processes.items[thread->process].pid == pid)
            return NULL;
    struct pv_target *target = pv_process_table_find(&sampler->table, pid);
    if (!target || target->has_ended)
        return pv_error_new(PV_GONE, "process %d ended while it was being read", pid);
    return sampler->options.subprocesses ? NULL : PV_TAKE(target->no_runtime);
}

static void read_targets(struct pv_sampler *sampler, struct pv_profile *profile,
                         struct failures *failures)
{
    PV_AUTO_ARRAY PV_ARRAY(pid_t) named = {0};
    PV_EACH (target, &sampler->table.list)
        PV_PUSH(&named, (*target)->process->pid);
    if (pv_tree_scope_search(&sampler->tree)) {
        tick(sampler, profile);
    } else if (named.count == 1 || sampler->options.subprocesses) {
        add_failure(failures, pv_tree_scope_no_runtime(&sampler->tree));
        return;
    }
    uint64_t crowded_out = profile->run.losses[PV_LOSS_NO_DESCRIPTOR];
    if (crowded_out)
        add_failure(failures,
                    pv_error_context(pv_descriptors_shortage(), "left out %" PRIu64 " process%s",
                                     crowded_out, crowded_out == 1 ? "" : "es"));
    PV_EACH (pid, &named)
        add_failure(failures, why_left_out(sampler, profile, *pid));
}

struct pv_error *pv_dump_take(const pid_t *pids, size_t count,
                              const struct pv_sampler_options *options, struct pv_profile *profile,
                              size_t *failure_count)
{
    PV_AUTO(pv_signals) signals = {0};
    pv_signals_hold(&signals);
    PV_AUTO(pv_sampler) sampler = {0};
    pv_sampler_init(&sampler, options, profile);
    struct failures failures = {0};
    for (size_t i = 0; i < count; i++)
        add_failure(&failures, pv_sampler_open(&sampler, pids[i]));
    if (failures.count < count)
        read_targets(&sampler, profile, &failures);
    PV_AUTO_PTR(pv_error) last = failures.last;
    *failure_count = failures.count;
    if (last && profile->run.samples)
        pv_log_error(last);
    return profile->run.samples ? NULL : PV_TAKE(last);
}

/* gdb gives SIGSTOP, by which it held the process. */
static void note_signal(const struct pv_core_file *core)
{
    const char *name = sigabbrev_np(core->signal);
    if (name && core->signal != SIGSTOP)
        pv_log_note("thread %d had received SIG%s", core->threads.items[0].tid, name);
}

static struct pv_error *no_runtime_in_core(struct pv_sampler *sampler)
{
    struct pv_error *error = pv_tree_scope_no_runtime(&sampler->tree);
    if (error->status != PV_ABSENT)
        return error;
    return pv_error_remedy(error, "--native shows what it was doing");
}

struct pv_error *pv_dump_take_core(const char *path, const char *root,
                                   const struct pv_sampler_options *options,
                                   struct pv_profile *profile)
{
    PV_AUTO_PTR(pv_core) core = NULL;
    PV_TRY(pv_core_open(path, root, &core));
    PV_AUTO_PTR(pv_error) defect = pv_core_defect(core);
    PV_AUTO(pv_sampler) sampler = {0};
    struct pv_sampler_options of_core = *options;
    of_core.is_of_core = true;
    pv_sampler_init(&sampler, &of_core, profile);
    PV_TRY(pv_sampler_open_core(&sampler, core));
    bool has_frames = pv_tree_scope_search(&sampler.tree);
    if (defect && !has_frames)
        return pv_error_context(PV_TAKE(defect), "cannot find Python in the core %s", path);
    if (!has_frames)
        return no_runtime_in_core(&sampler);
    if (defect)
        pv_log_note("the core %s may lack frames: %s; %s", path, defect->message, defect->remedy);
    note_signal(&core->file);
    tick(&sampler, profile);
    return NULL;
}
