#include "resolve/identities.h"

#include "base/clock.h"
#include "resolve/state.h"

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

static void describe_process(struct pv_profile *profile, struct pv_target *target,
                             struct pv_profile_process *entry)
{
    PV_AUTO(pv_text) text = {0};
    if (target->command)
        pv_text_add(&text, target->command);
    else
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

static void enter_untagged(struct pv_profile *profile, struct pv_target *target,
                           struct pv_process_entry *state)
{
    struct pv_profile_process entry = {target->process->pid,
                                       .parent = state->has_parent ? state->parent : PV_NO_PROCESS};
    describe_process(profile, target, &entry);
    /* One that has ended has no command line left. */
    if (!entry.command && target->process->forked_without_exec && state->has_parent)
        entry.command = profile->processes.items[entry.parent].command;
    state->id = find_or_add_process(profile, entry);
}

/* Its entry is its own, as it may be renewed. Only a full profile shares one, and changes none. */
static void enter_tagged(const struct pv_identities *identities, struct pv_target *target,
                         struct pv_process_state *state)
{
    struct pv_profile *profile = identities->profile;
    struct pv_profile_process *entry =
        state->entry.is_entered ? &profile->processes.items[state->entry.id] : NULL;
    struct pv_profile_process fresh = {0};
    if (entry &&
        (pv_profile_is_full(profile) || !pv_process_tags_are_stale(&state->tags, target, entry)))
        return;
    if (!pv_profile_is_full(profile))
        fresh = pv_process_tags_read(&state->tags, identities->tagger, target, profile);
    if (entry) {
        fresh.runtime = fresh.runtime ?: entry->runtime;
        *entry = fresh;
    } else {
        state->entry.id = pv_profile_is_full(profile) ? find_or_add_process(profile, fresh)
                                                      : pv_profile_add_process(profile, fresh);
    }
}

/* A process is entered when it first matters, so that brief helpers leave nothing behind. */
static struct pv_process_entry *enter_process(const struct pv_identities *identities,
                                              struct pv_target *target)
{
    struct pv_process_state *state = pv_state_of_process(identities->states, target);
    struct pv_process_entry *entry = &state->entry;
    bool is_new = !entry->is_entered || entry->image != target->image;
    if (identities->tagger)
        enter_tagged(identities, target, state);
    else if (is_new)
        enter_untagged(identities->profile, target, entry);
    entry->image = target->image;
    entry->is_entered = true;
    entry->has_samples &= !is_new;
    return entry;
}

pv_process_id pv_identities_process(const struct pv_identities *identities,
                                    struct pv_target *target)
{
    return enter_process(identities, target)->id;
}

void pv_identities_set_parent(const struct pv_identities *identities, struct pv_target *child,
                              struct pv_target *parent)
{
    struct pv_process_entry *entry = &pv_state_of_process(identities->states, child)->entry;
    entry->parent = pv_identities_process(identities, parent);
    entry->has_parent = true;
}

static bool name_by_compiler(const struct pv_capture *capture, struct pv_text *name)
{
    PV_EACH (runtime, &capture->target->runtimes) {
        const struct pv_runtime_compiler *compiler = (*runtime)->kind->compiler;
        if (compiler && compiler->name_thread && !capture->copy_pid &&
            compiler->name_thread(*runtime, capture->thread, name))
            return true;
    }
    return false;
}

/* True if the name is a runtime's. */
static bool name_thread(struct pv_profile *profile, const struct pv_capture *capture,
                        struct pv_profile_thread *entry)
{
    struct pv_runtime *runtime = pv_capture_runtime(capture);
    PV_AUTO(pv_text) name = {0};
    bool is_named =
        (runtime && runtime->kind->frames->name_thread(capture->tracked->current, &name)) ||
        (!entry->runtime_id && name_by_compiler(capture, &name));
    if (is_named)
        entry->name = pv_profile_add_string(profile, pv_text_string(&name));
    else if (!entry->runtime_id)
        entry->name = pv_profile_add_string(profile, capture->thread->stat.name);
    return is_named;
}

static pv_thread_id enter_thread(struct pv_profile *profile, const struct pv_capture *capture,
                                 struct pv_thread_entry *state, struct pv_process_entry *owner,
                                 pv_process_id process)
{
    if (!state->is_entered) {
        state->id = find_or_add_thread(profile, process, capture->thread->tid);
        state->is_entered = true;
        state->first_seen = capture->time;
    }
    struct pv_profile_thread *entry = &profile->threads.items[state->id];
    if (!capture->stack && state->next_naming && entry->name)
        return state->id;
    if (capture->stack && capture->stack->thread_id && !entry->runtime_id) {
        entry->runtime_id = capture->stack->thread_id;
        entry->name = 0;
    }
    /* It may be about to end, or to be left out for as long as it sleeps. */
    bool falls_asleep = capture->stack && !capture->is_active;
    bool names_have_come = state->was_asked_early && owner->gives_names;
    if (capture->time >= state->next_naming ||
        (!entry->name && (falls_asleep || names_have_come))) {
        owner->gives_names |= name_thread(profile, capture, entry);
        state->was_asked_early = !owner->gives_names;
        state->next_naming =
            capture->time + PV_MIN(capture->time - state->first_seen, LONGEST_NAMING_GAP);
    }
    return state->id;
}

static bool is_kept_apart(const struct pv_profile *profile, const struct pv_thread_entry *state)
{
    if (profile->detail == PV_DETAIL_STACKS)
        return false;
    size_t limit = profile->detail == PV_DETAIL_BINS ? MOST_BINNED_THREADS : profile->thread_limit;
    return state->is_entered ||
           ((!limit || profile->threads.count < limit) && !pv_profile_is_full(profile));
}

static pv_thread_id enter_copy(struct pv_profile *profile, const struct pv_capture *capture,
                               struct pv_thread_entry *state, struct pv_process_entry *parent)
{
    struct pv_profile_process entry = profile->processes.items[parent->id];
    entry.pid = capture->copy_pid;
    entry.parent = parent->id;
    pv_process_id process = find_or_add_process(profile, entry);
    return is_kept_apart(profile, state) ? enter_thread(profile, capture, state, parent, process)
                                         : find_or_add_thread(profile, process, 0);
}

pv_thread_id pv_identities_thread(const struct pv_identities *identities,
                                  const struct pv_capture *capture)
{
    struct pv_profile *profile = identities->profile;
    struct pv_process_entry *process = enter_process(identities, capture->target);
    struct pv_profile_process *entry = &profile->processes.items[process->id];
    if (!process->has_samples) {
        /* It may have been entered as a parent, before it had a runtime. */
        if (!entry->runtime && !identities->tagger)
            describe_process(profile, capture->target, entry);
        process->has_samples = true;
        process->has_all_threads = false;
    }
    /* With native frames, samples can come before the runtime does. */
    if (!entry->runtime && *pv_target_title(capture->target))
        entry->runtime = pv_profile_add_string(profile, pv_target_title(capture->target));

    struct pv_thread_entry *thread =
        &pv_state_of_thread(identities->states, capture->tracked)->entry;
    if (capture->copy_pid)
        return enter_copy(profile, capture, thread, process);
    if (is_kept_apart(profile, thread))
        return enter_thread(profile, capture, thread, process, process->id);
    if (!process->has_all_threads)
        process->all_threads = find_or_add_thread(profile, process->id, 0);
    process->has_all_threads = true;
    return process->all_threads;
}
