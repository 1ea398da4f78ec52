#include "sampler/source_code/source_files.h"

#include "base/alloc.h"
#include "base/log.h"

/* Several times what a large application samples. */
#define MOST_BYTES ((size_t)32 << 20)
enum {
    MOST_FILES = 10000, /* that are looked for */
    MOST_ATTEMPTS = 3,  /* at one file, which another process may be able to read */
    CLAIMED = 1 << 8, /* added to a file's attempts while it is being read, and once it has been */
};

/* Samples can wait some seconds for native names. A root that is held cannot be unmounted. */
#define SWEEP_GAP (5 * PV_SECOND)
/* An end to a file system that hangs. */
#define FINAL_PATIENCE (3 * PV_SECOND)

struct watched {
    uint64_t target; /* its id */
    unsigned image;
    struct pv_fs_context *fs_context;
    size_t runtime_count; /* when `roots` were listed */
    struct pv_text roots;
    struct pv_source_fetch *fetch; /* being put together in this tick */
    bool is_recent;                /* it was a target since the last sweep */
};

static void forget(struct pv_source_files *sources, uint64_t pid)
{
    struct watched *watched = pv_map_pointer(&sources->watched, pid);
    if (!watched)
        return;
    pv_fs_context_free(watched->fs_context);
    pv_text_release(&watched->roots);
    free(watched);
    pv_map_remove(&sources->watched, pid);
}

static struct watched *start_watching(struct pv_source_files *sources,
                                      const struct pv_target *target)
{
    bool has_frames = pv_target_has_frames(target);
    struct pv_fs_context *fs_context = has_frames ? pv_fs_context_take(target->process) : NULL;
    if (!fs_context)
        return NULL;
    struct watched *watched = PV_NEW(struct watched);
    *watched =
        (struct watched){.target = target->id, .image = target->image, .fs_context = fs_context};
    forget(sources, (uint64_t)target->process->pid);
    pv_map_set_pointer(&sources->watched, (uint64_t)target->process->pid, watched);
    return watched;
}

static void list_roots(struct watched *watched, const struct pv_target *target)
{
    watched->runtime_count = target->runtimes.count;
    pv_text_cut(&watched->roots, 0);
    PV_EACH (runtime, &target->runtimes)
        if ((*runtime)->kind->list_source_roots)
            (*runtime)->kind->list_source_roots(target->process, &watched->roots);
}

static void watch(struct pv_source_files *sources, const struct pv_target *target)
{
    struct watched *watched = pv_map_pointer(&sources->watched, (uint64_t)target->process->pid);
    if (!watched || watched->target != target->id)
        watched = start_watching(sources, target);
    if (!watched)
        return;
    if (watched->image != target->image)
        pv_fs_context_restart(watched->fs_context, target->process);
    if (watched->image != target->image || watched->runtime_count < target->runtimes.count)
        list_roots(watched, target);
    watched->image = target->image;
    watched->is_recent = true;
}

static void sweep(struct pv_source_files *sources, bool keeps_recent)
{
    PV_AUTO_ARRAY PV_ARRAY(uint64_t) stale = {0};
    size_t position = 0;
    for (const struct pv_map_entry *entry; (entry = pv_map_next(&sources->watched, &position));) {
        struct watched *watched = pv_map_pointer(&sources->watched, entry->key);
        if (!watched->is_recent || !keeps_recent)
            PV_PUSH(&stale, entry->key);
        watched->is_recent = false;
    }
    PV_EACH (pid, &stale)
        forget(sources, *pid);
}

/* Names such as <string> and <frozen os> are no files. */
static bool claim(struct pv_source_files *sources, pv_string_id file, const char *path)
{
    if (!*path || *path == '<' ||
        (sources->claims.count >= MOST_FILES && !pv_map_find(&sources->claims, file)))
        return false;
    uint64_t *attempts = pv_map_slot(&sources->claims, file);
    if (*attempts >= MOST_ATTEMPTS)
        return false;
    *attempts += CLAIMED + 1;
    return true;
}

static void list_files(struct pv_source_files *sources, const struct pv_profile *profile,
                       pv_stack_id stack, struct watched *watched)
{
    bool *is_seen = sources->stacks_seen.items;
    for (; stack && !is_seen[stack]; stack = profile->stacks.items[stack].caller) {
        is_seen[stack] = true;
        pv_string_id file = pv_profile_frame(profile, profile->stacks.items[stack].frame)->file;
        const char *path = pv_profile_string(profile, file);
        if (!claim(sources, file, path))
            continue;
        watched->fetch = watched->fetch ?: PV_NEW(struct pv_source_fetch);
        PV_PUSH(&watched->fetch->files,
                (struct pv_source_fetch_file){.id = file, .path = pv_strdup(path)});
    }
}

static void queue_fetch(struct pv_source_files *sources, const struct pv_process_table *table,
                        uint64_t pid)
{
    struct watched *watched = pv_map_pointer(&sources->watched, pid);
    const struct pv_target *target = pv_map_pointer(&table->by_pid, pid);
    pv_fs_context_renew(watched->fs_context,
                        target && target->id == watched->target ? target->process : NULL);
    watched->fetch->fs_context = pv_fs_context_copy(watched->fs_context);
    pv_text_add_bytes(&watched->fetch->roots, pv_text_string(&watched->roots),
                      pv_text_length(&watched->roots));
    PV_PUSH(&sources->fetches, PV_TAKE(watched->fetch));
}

static void plan_fetches(struct pv_source_files *sources, const struct pv_process_table *table,
                         const struct pv_profile *profile)
{
    while (sources->stacks_seen.count < profile->stacks.count)
        PV_PUSH(&sources->stacks_seen, false);
    PV_AUTO_ARRAY PV_ARRAY(uint64_t) pids = {0};
    for (; sources->totals_seen < profile->totals.count; sources->totals_seen++) {
        const struct pv_total *total = &profile->totals.items[sources->totals_seen];
        pv_process_id process = profile->threads.items[total->thread].process;
        uint64_t pid = (uint64_t)profile->processes.items[process].pid;
        struct watched *watched = pv_map_pointer(&sources->watched, pid);
        if (!watched)
            continue;
        bool had_fetch = watched->fetch;
        list_files(sources, profile, total->stack, watched);
        if (watched->fetch && !had_fetch)
            PV_PUSH(&pids, pid);
    }
    PV_EACH (pid, &pids)
        queue_fetch(sources, table, *pid);
}

static void take_results(struct pv_source_files *sources, struct pv_profile *profile,
                         const struct pv_source_fetch *fetch)
{
    sources->size = MOST_BYTES - fetch->room;
    sources->lacked_rights |= fetch->lacks_rights;
    PV_EACH (file, &fetch->files) {
        sources->too_large += file->is_too_large;
        if (file->text && !pv_profile_is_full(profile))
            PV_PUSH(&profile->sources,
                    (struct pv_source_file){file->id, pv_profile_add_string(profile, file->text)});
        else if (!file->is_too_large)
            *pv_map_slot(&sources->claims, file->id) -= CLAIMED;
    }
}

/* One at a time, so that a file system that hangs holds one thread. */
static void run_fetches(struct pv_source_files *sources, struct pv_profile *profile,
                        int64_t deadline)
{
    while (sources->fetches.count) {
        struct pv_source_fetch *fetch = sources->fetches.items[0];
        if (!sources->is_busy) {
            fetch->room = MOST_BYTES - sources->size;
            sources->is_busy = fetch->fs_context && pv_source_fetch_start(fetch);
        }
        if (sources->is_busy && !pv_source_fetch_wait(fetch, deadline - pv_clock_now()))
            return;
        sources->is_busy = false;
        take_results(sources, profile, fetch);
        pv_source_fetch_free(fetch);
        PV_SWAP_REMOVE(&sources->fetches, sources->fetches.items);
    }
}

void pv_source_files_advance(struct pv_source_files *sources, const struct pv_process_table *table,
                             struct pv_profile *profile)
{
    int64_t now = pv_clock_now();
    PV_EACH (target, &table->list)
        watch(sources, *target);
    plan_fetches(sources, table, profile);
    run_fetches(sources, profile, now);
    if (now >= sources->next_sweep) {
        sweep(sources, true);
        sources->next_sweep = now + SWEEP_GAP;
    }
}

void pv_source_files_finish(struct pv_source_files *sources, const struct pv_process_table *table,
                            struct pv_profile *profile)
{
    plan_fetches(sources, table, profile);
    run_fetches(sources, profile, pv_clock_now() + FINAL_PATIENCE);
    if (sources->fetches.count)
        pv_log_note("some source is left out, as its file system does not answer");
    if (sources->lacked_rights)
        pv_log_note("source is left out: only root can read it with another user's rights");
    if (sources->too_large)
        pv_log_detail("the source of %zu files is left out for its size", sources->too_large);
}

void pv_source_files_release(struct pv_source_files *sources)
{
    sweep(sources, false);
    /* One that still hangs stays with its thread. */
    for (size_t i = sources->is_busy; i < sources->fetches.count; i++)
        pv_source_fetch_free(sources->fetches.items[i]);
    PV_ARRAY_RELEASE(&sources->fetches);
    PV_ARRAY_RELEASE(&sources->stacks_seen);
    pv_map_release(&sources->watched);
    pv_map_release(&sources->claims);
}
