#include "recorder/heap.h"

#include <inttypes.h>

#include "base/log.h"
#include "host/access.h"
#include "sampler/descendants.h"
#include "target/core/core.h"
#include "ui/progress.h"

struct reading {
    struct pv_progress progress;
    pid_t pid;
    int64_t started;
};

static void reading_release(struct reading *reading)
{
    pv_progress_release(&reading->progress);
}

static void report(void *context, enum pv_heap_stage stage, uint64_t done, uint64_t total)
{
    struct reading *reading = context;
    if (!pv_progress_is_due(&reading->progress, pv_clock_now() - reading->started))
        return;
    PV_AUTO(pv_text) line = {0};
    pv_text_printf(&line, "Process %d: ", reading->pid);
    if (stage == PV_STAGE_OBJECTS) {
        pv_text_printf(&line, "counting objects, %" PRIu64 " so far", done);
    } else {
        pv_text_add(&line,
                    stage == PV_STAGE_REFERENCES ? "reading references " : "finding holders ");
        pv_progress_add_bar(&line, (double)done / (double)PV_MAX(total, 1U));
    }
    pv_progress_draw(&reading->progress, &line);
}

static struct pv_error *take(struct pv_passive *memory, struct pv_heap_options options,
                             pv_heap_snapshots *snapshots)
{
    PV_AUTO(reading) reading = {.pid = memory->process->pid, .started = pv_clock_now()};
    pv_progress_begin(&reading.progress, 0);
    options.listener = (struct pv_heap_listener){report, &reading};
    PV_AUTO(pv_heap_snapshot) snapshot = {0};
    PV_TRY(pv_heap_snapshot_take(memory, &options, &snapshot));
    PV_PUSH(snapshots, snapshot);
    snapshot = (struct pv_heap_snapshot){0};
    return NULL;
}

static struct pv_error *take_live(pid_t pid, struct pv_heap_options options,
                                  pv_heap_snapshots *snapshots)
{
    struct pv_passive *memory = NULL;
    PV_TRY(pv_passive_open(pid, &memory));
    PV_EACH (known, snapshots) {
        if (known->pid == memory->process->pid) {
            pv_passive_free(memory);
            return NULL;
        }
    }
    return take(memory, options, snapshots);
}

/* The last error is kept, as it becomes the command's if no process could be read. */
struct failures {
    struct pv_error *last;
    size_t count;
};

static void add_failure(struct failures *failures, struct pv_error *error, pid_t pid)
{
    if (failures->last)
        pv_log_error(failures->last);
    pv_error_free(failures->last);
    failures->last = pv_access_explain(error, pid);
    failures->count++;
}

/* Among descendants, a program that is not Python or has just ended is no failure. */
static void take_tree(pid_t root, struct pv_heap_options options, pv_heap_snapshots *snapshots,
                      struct failures *failures)
{
    size_t before = snapshots->count + failures->count;
    PV_AUTO_PTR(pv_error) of_root = take_live(root, options, snapshots);
    bool lacks_python = of_root && of_root->status == PV_ABSENT;
    if (of_root && !lacks_python)
        add_failure(failures, PV_TAKE(of_root), root);
    PV_AUTO_ARRAY pv_pids descendants = {0};
    pv_descendants_list((struct pv_descendant_search){.ancestor = root}, &descendants);
    PV_EACH (pid, &descendants) {
        PV_AUTO_PTR(pv_error) error = *pid == getpid() ? NULL : take_live(*pid, options, snapshots);
        if (error && error->status != PV_ABSENT && error->status != PV_GONE)
            add_failure(failures, PV_TAKE(error), *pid);
    }
    if (lacks_python && !snapshots->count && failures->count == before)
        add_failure(failures,
                    pv_error_remedy(pv_error_new(PV_ABSENT,
                                                 "no Python program was seen in process %d or its "
                                                 "descendants",
                                                 root),
                                    "check the pid"),
                    root);
}

struct pv_error *pv_heaps_take(const pv_pids *pids, bool subprocesses,
                               struct pv_heap_options options, pv_heap_snapshots *snapshots,
                               size_t *failure_count)
{
    struct failures failures = {0};
    PV_EACH (pid, pids) {
        struct pv_error *error = subprocesses ? NULL : take_live(*pid, options, snapshots);
        if (error)
            add_failure(&failures, error, *pid);
        if (subprocesses)
            take_tree(*pid, options, snapshots, &failures);
    }
    PV_AUTO_PTR(pv_error) last = failures.last;
    *failure_count = failures.count;
    if (last && snapshots->count)
        pv_log_error(last);
    return snapshots->count ? NULL : PV_TAKE(last);
}

struct pv_error *pv_heaps_take_core(const char *path, const char *root,
                                    struct pv_heap_options options, pv_heap_snapshots *snapshots)
{
    PV_AUTO_PTR(pv_core) core = NULL;
    PV_TRY(pv_core_open(path, root, &core));
    PV_AUTO_PTR(pv_error) defect = pv_core_defect(core);
    PV_AUTO_PTR(pv_error) error = take(pv_passive_open_core(core), options, snapshots);
    if (error && defect)
        return pv_error_context(PV_TAKE(defect), "cannot read the heap in the core %s", path);
    if (error && error->status == PV_ABSENT)
        return pv_error_remedy(PV_TAKE(error), "check that it is the right core");
    if (defect)
        pv_log_note("the core %s may lack objects: %s; %s", path, defect->message, defect->remedy);
    return PV_TAKE(error);
}
