#include "resolve/identities.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "target/syscall/blocked.h"

/* A name is set just after a thread starts and seldom later, so it is read again each time the
 * thread's age has doubled, and at least this often: while it runs, and while it sleeps without
 * one. */
#define LONGEST_NAMING_GAP (2 * PV_SECOND)

/* Bins are for runs of any length, in which a server may start a thread for each request. */
enum {
    MOST_BINNED_THREADS = 5000
};

/* A child may be sampled before it has a target, so it is sought among this many last entries. */
enum {
    RECENT_ENTRIES = 64
};

struct target_notes {
    pv_process_id parent, id;
    unsigned image;
    bool is_entered;
    bool is_described; /* by the caller, so nothing is to be read of it here */
    bool has_samples;
    bool has_all_threads;
    pv_thread_id all_threads;
    struct pv_growth_notes growth;
};

static void free_notes(void *notes)
{
    pv_unresolved_drop(((struct pv_thread_notes *)notes)->unresolved);
    free(notes);
}

struct pv_thread_notes *pv_identities_notes(const struct pv_capture *capture)
{
    if (!capture->tracked->notes) {
        capture->tracked->notes = PV_NEW(struct pv_thread_notes);
        capture->tracked->free_notes = free_notes;
    }
    return capture->tracked->notes;
}

static void describe_process(struct pv_profile *profile, struct pv_target *target,
                             struct pv_profile_process *entry)
{
    PV_AUTO(pv_text) text = {0};
    pv_process_command(target->process, &text);
    entry->command = pv_profile_add_string(profile, pv_text_string(&text)) ?: entry->command;
    pv_process_read_link(target->process, "exe", &text);
    entry->executable = pv_profile_add_string(profile, pv_text_string(&text)) ?: entry->executable;
    entry->runtime = pv_profile_add_string(profile, pv_target_title(target)) ?: entry->runtime;
}

/* Stands for all processes that are new to a full profile. It lacks nothing, so it never changes.
 */
static struct pv_profile_process process_of_the_rest(struct pv_profile *profile)
{
    pv_string_id name = pv_profile_add_string(profile, pv_loss_causes[PV_LOSS_PROFILE_FULL].frame);
    return (struct pv_profile_process){
        .parent = PV_NO_PROCESS, .command = name, .runtime = name, .tags[PV_TAG_NAME] = name};
}

static pv_process_id find_or_add_process(struct pv_profile *profile,
                                         struct pv_profile_process entry)
{
    if (pv_profile_is_full(profile))
        entry = process_of_the_rest(profile);
    size_t count = profile->processes.count;
    for (size_t i = count; i-- > count - PV_MIN(count, (size_t)RECENT_ENTRIES);)
        if (memcmp(&profile->processes.items[i], &entry, sizeof(entry)) == 0)
            return (pv_process_id)i;
    return pv_profile_add_process(profile, entry);
}

/* Only the entry of a process's first thread, or of all its threads, is ever found. */
static pv_thread_id find_or_add_thread(struct pv_profile *profile, pv_process_id process, pid_t tid)
{
    size_t count = tid && tid != profile->processes.items[process].pid ? 0 : profile->threads.count;
    for (size_t i = count; i-- > count - PV_MIN(count, (size_t)RECENT_ENTRIES);)
        if (profile->threads.items[i].process == process && profile->threads.items[i].tid == tid)
            return (pv_thread_id)i;
    return pv_profile_add_thread(profile,
                                 (struct pv_profile_thread){.process = process, .tid = tid});
}

/* A process is entered when it first matters, so that brief helpers leave nothing behind. */
static struct target_notes *enter_process(struct pv_profile *profile, struct pv_target *target)
{
    struct target_notes *notes = target->notes;
    if (notes->is_described || (notes->is_entered && notes->image == target->image))
        return notes;
    struct pv_profile_process entry = {.pid = target->process->pid, .parent = notes->parent};
    describe_process(profile, target, &entry);
    /* One that has ended has no command line left. */
    if (!entry.command && target->process->forked_without_exec && entry.parent != PV_NO_PROCESS)
        entry.command = profile->processes.items[entry.parent].command;
    notes->id = find_or_add_process(profile, entry);
    notes->image = target->image;
    notes->is_entered = true;
    notes->has_samples = false;
    return notes;
}

void pv_identities_enter_target(struct pv_profile *profile, struct pv_target *target,
                                struct pv_profile_process entry)
{
    /* Otherwise it is not shared with an equal one, as the caller may change it. */
    pv_process_id id = pv_profile_is_full(profile) ? find_or_add_process(profile, entry)
                                                   : pv_profile_add_process(profile, entry);
    struct target_notes *notes = PV_NEW(struct target_notes);
    *notes = (struct target_notes){.parent = PV_NO_PROCESS, .id = id, .is_described = true};
    target->notes = notes;
}

struct pv_profile_process *pv_identities_entry(struct pv_profile *profile,
                                               const struct pv_target *target)
{
    const struct target_notes *notes = target->notes;
    return notes ? &profile->processes.items[notes->id] : NULL;
}

void pv_identities_add_target(struct pv_profile *profile, struct pv_target *target,
                              struct pv_target *parent)
{
    struct target_notes *notes = PV_NEW(struct target_notes);
    notes->parent = parent ? enter_process(profile, parent)->id : PV_NO_PROCESS;
    target->notes = notes;
}

pv_process_id pv_identities_process(struct pv_profile *profile, struct pv_target *target)
{
    return enter_process(profile, target)->id;
}

struct pv_growth_notes *pv_identities_growth(const struct pv_target *target)
{
    return &((struct target_notes *)target->notes)->growth;
}

static void name_thread(struct pv_profile *profile, const struct pv_capture *capture,
                        struct pv_profile_thread *entry)
{
    struct pv_runtime *runtime = capture->target->runtime;
    PV_AUTO(pv_text) name = {0};
    if (runtime && capture->tracked->in_runtime &&
        runtime->language->name_thread(runtime, capture->tracked->in_runtime, &name))
        entry->name = pv_profile_add_string(profile, pv_text_string(&name));
    else if (!entry->runtime_id)
        entry->name = pv_profile_add_string(profile, capture->thread->stat.name);
}

static pv_thread_id enter_thread(struct pv_profile *profile, const struct pv_capture *capture,
                                 pv_process_id process)
{
    struct pv_thread_notes *notes = pv_identities_notes(capture);
    if (!notes->is_entered) {
        notes->id = find_or_add_thread(profile, process, capture->thread->tid);
        notes->is_entered = true;
        notes->first_seen = capture->time;
    }
    struct pv_profile_thread *entry = &profile->threads.items[notes->id];
    if (!capture->stack && notes->next_naming && entry->name)
        return notes->id;
    if (capture->stack && capture->stack->thread_id && !entry->runtime_id) {
        entry->runtime_id = capture->stack->thread_id;
        entry->name = 0;
    }
    /* It may be about to end, or to be left out for as long as it sleeps. */
    bool falls_asleep = capture->stack && !capture->is_active;
    if (capture->time >= notes->next_naming || (!entry->name && falls_asleep)) {
        name_thread(profile, capture, entry);
        notes->next_naming =
            capture->time + PV_MIN(capture->time - notes->first_seen, LONGEST_NAMING_GAP);
    }
    return notes->id;
}

static bool is_kept_apart(const struct pv_profile *profile, const struct pv_capture *capture)
{
    if (profile->detail == PV_DETAIL_STACKS)
        return false;
    size_t limit = profile->detail == PV_DETAIL_BINS ? MOST_BINNED_THREADS : profile->thread_limit;
    return pv_identities_notes(capture)->is_entered ||
           ((!limit || profile->threads.count < limit) && !pv_profile_is_full(profile));
}

static pv_thread_id enter_copy(struct pv_profile *profile, const struct pv_capture *capture,
                               pv_process_id parent)
{
    struct pv_profile_process entry = profile->processes.items[parent];
    entry.pid = capture->copy_pid;
    entry.parent = parent;
    pv_process_id process = find_or_add_process(profile, entry);
    return is_kept_apart(profile, capture) ? enter_thread(profile, capture, process)
                                           : find_or_add_thread(profile, process, 0);
}

pv_thread_id pv_identities_thread(struct pv_profile *profile, const struct pv_capture *capture)
{
    struct target_notes *notes = enter_process(profile, capture->target);
    if (!notes->has_samples) {
        /* It may have been entered as a parent, before it had a runtime. */
        if (!profile->processes.items[notes->id].runtime && !notes->is_described)
            describe_process(profile, capture->target, &profile->processes.items[notes->id]);
        notes->has_samples = true;
        notes->has_all_threads = false;
    }
    /* With native frames, samples can come before the runtime does. */
    struct pv_profile_process *entry = &profile->processes.items[notes->id];
    if (!entry->runtime && *pv_target_title(capture->target))
        entry->runtime = pv_profile_add_string(profile, pv_target_title(capture->target));
    if (capture->copy_pid)
        return enter_copy(profile, capture, notes->id);
    if (is_kept_apart(profile, capture))
        return enter_thread(profile, capture, notes->id);
    if (!notes->has_all_threads)
        notes->all_threads = find_or_add_thread(profile, notes->id, 0);
    notes->has_all_threads = true;
    return notes->all_threads;
}

void pv_identities_note_call(struct pv_profile *profile, const struct pv_capture *capture,
                             pv_thread_id id)
{
    const struct pv_syscall_state *call = &capture->tracked->call;
    if (!call->pc || call->number < 0)
        return;
    PV_AUTO(pv_text) name = {0};
    PV_AUTO(pv_text) object = {0};
    pv_blocked_name(call, &name);
    pv_blocked_object(capture->target->process, call, &object);
    profile->threads.items[id].blocked_in = pv_profile_add_string(profile, pv_text_string(&name));
    profile->threads.items[id].blocked_on = pv_profile_add_string(profile, pv_text_string(&object));
}
