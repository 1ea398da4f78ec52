#include "recorder/sources.h"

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
    const struct pv_subject *subject; /* only to be compared, as it may have been freed */
    unsigned image;
    struct pv_vantage *vantage;
    struct pv_errand *errand; /* being put together in this tick */
    bool is_recent;           /* it was a member since the last sweep */
};

static void forget(struct pv_sources *sources, uint64_t pid)
{
    struct watched *watched = pv_map_pointer(&sources->watched, pid);
    if (!watched)
        return;
    pv_vantage_free(watched->vantage);
    free(watched);
    pv_map_remove(&sources->watched, pid);
}

static struct watched *start_watching(struct pv_sources *sources, const struct pv_subject *subject)
{
    bool has_frames = subject->runtime || subject->space;
    struct pv_vantage *vantage = has_frames ? pv_vantage_take(subject->process) : NULL;
    if (!vantage)
        return NULL;
    struct watched *watched = PV_NEW(struct watched);
    *watched = (struct watched){.subject = subject, .image = subject->image, .vantage = vantage};
    forget(sources, (uint64_t)subject->process->pid);
    pv_map_set_pointer(&sources->watched, (uint64_t)subject->process->pid, watched);
    return watched;
}

static void watch(struct pv_sources *sources, const struct pv_subject *subject)
{
    struct watched *watched = pv_map_pointer(&sources->watched, (uint64_t)subject->process->pid);
    if (!watched || watched->subject != subject)
        watched = start_watching(sources, subject);
    if (!watched)
        return;
    if (watched->image != subject->image)
        pv_vantage_restart(watched->vantage, subject->process);
    watched->image = subject->image;
    watched->is_recent = true;
}

static void sweep(struct pv_sources *sources, bool keeps_recent)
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
static bool claim(struct pv_sources *sources, pv_string_id file, const char *path)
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

static void list_files(struct pv_sources *sources, const struct pv_profile *profile,
                       pv_stack_id stack, struct watched *watched)
{
    bool *is_seen = sources->stacks_seen.items;
    for (; stack && !is_seen[stack]; stack = profile->stacks.items[stack].caller) {
        is_seen[stack] = true;
        pv_string_id file = pv_profile_frame(profile, profile->stacks.items[stack].frame)->file;
        const char *path = pv_profile_string(profile, file);
        if (!claim(sources, file, path))
            continue;
        watched->errand = watched->errand ?: PV_NEW(struct pv_errand);
        PV_PUSH(&watched->errand->files,
                (struct pv_errand_file){.id = file, .path = pv_strdup(path)});
    }
}

static void queue_errand(struct pv_sources *sources, const struct pv_family *family, uint64_t pid)
{
    struct watched *watched = pv_map_pointer(&sources->watched, pid);
    const struct pv_subject *subject = pv_map_pointer(&family->by_pid, pid);
    pv_vantage_renew(watched->vantage, subject == watched->subject ? subject->process : NULL);
    watched->errand->vantage = pv_vantage_copy(watched->vantage);
    PV_PUSH(&sources->errands, PV_TAKE(watched->errand));
}

static void plan_errands(struct pv_sources *sources, const struct pv_family *family,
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
        bool had_errand = watched->errand;
        list_files(sources, profile, total->stack, watched);
        if (watched->errand && !had_errand)
            PV_PUSH(&pids, pid);
    }
    PV_EACH (pid, &pids)
        queue_errand(sources, family, *pid);
}

static void take_results(struct pv_sources *sources, struct pv_profile *profile,
                         const struct pv_errand *errand)
{
    sources->size = MOST_BYTES - errand->room;
    sources->lacked_rights |= errand->lacks_rights;
    PV_EACH (file, &errand->files) {
        sources->too_large += file->is_too_large;
        if (file->text && !pv_profile_is_full(profile))
            PV_PUSH(&profile->sources,
                    (struct pv_source){file->id, pv_profile_add_string(profile, file->text)});
        else if (!file->is_too_large)
            *pv_map_slot(&sources->claims, file->id) -= CLAIMED;
    }
}

/* One at a time, so that a file system that hangs holds one thread. */
static void run_errands(struct pv_sources *sources, struct pv_profile *profile, int64_t deadline)
{
    while (sources->errands.count) {
        struct pv_errand *errand = sources->errands.items[0];
        if (!sources->is_busy) {
            errand->room = MOST_BYTES - sources->size;
            sources->is_busy = errand->vantage && pv_errand_start(errand);
        }
        if (sources->is_busy && !pv_errand_wait(errand, deadline - pv_clock_now()))
            return;
        sources->is_busy = false;
        take_results(sources, profile, errand);
        pv_errand_free(errand);
        PV_SWAP_REMOVE(&sources->errands, sources->errands.items);
    }
}

void pv_sources_advance(struct pv_sources *sources, const struct pv_family *family,
                        struct pv_profile *profile)
{
    int64_t now = pv_clock_now();
    PV_EACH (member, &family->members)
        watch(sources, *member);
    plan_errands(sources, family, profile);
    run_errands(sources, profile, now);
    if (now >= sources->next_sweep) {
        sweep(sources, true);
        sources->next_sweep = now + SWEEP_GAP;
    }
}

void pv_sources_finish(struct pv_sources *sources, const struct pv_family *family,
                       struct pv_profile *profile)
{
    plan_errands(sources, family, profile);
    run_errands(sources, profile, pv_clock_now() + FINAL_PATIENCE);
    if (sources->errands.count)
        pv_log_note("some source is left out, as its file system does not answer");
    if (sources->lacked_rights)
        pv_log_note("source is left out: only root can read it with another user's rights");
    if (sources->too_large)
        pv_log_detail("the source of %zu files is left out for its size", sources->too_large);
}

void pv_sources_release(struct pv_sources *sources)
{
    sweep(sources, false);
    /* One that still hangs stays with its thread. */
    for (size_t i = sources->is_busy; i < sources->errands.count; i++)
        pv_errand_free(sources->errands.items[i]);
    PV_ARRAY_RELEASE(&sources->errands);
    PV_ARRAY_RELEASE(&sources->stacks_seen);
    pv_map_release(&sources->watched);
    pv_map_release(&sources->claims);
}
