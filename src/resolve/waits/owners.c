#include "resolve/waits/owners.h"

#include "resolve/stack/compose.h"

/* The thread has had a capture of its own, which has named it. */
static pv_thread_id enter(const struct pv_resolver *resolver, struct pv_capture capture)
{
    capture.stack = NULL;
    return pv_identities_thread(&resolver->identities, &capture);
}

static pv_link_id link_to_thread(struct pv_resolver *resolver, const struct pv_awaited *awaited)
{
    const struct pv_capture *owner = awaited->owner;
    if (!owner->stack)
        return 0;
    struct pv_thread_ownership *known =
        &pv_state_of_thread(&resolver->states, owner->tracked)->ownership;
    if (known->serial == awaited->owner_serial)
        return known->link;
    struct pv_resolved resolved = {.loss = PV_LOSS_NONE, .is_native = pv_capture_is_outside(owner)};
    pv_resolver_compose(resolver, owner, &resolved);
    known->serial = awaited->owner_serial;
    known->link = pv_profile_add_link(
        resolver->profile, (struct pv_link){enter(resolver, *owner), resolved.stack.stack});
    return known->link;
}

static pv_link_id link_to_process(struct pv_resolver *resolver, const char *name)
{
    struct pv_profile *profile = resolver->profile;
    pv_text_cut(&resolver->text, 0);
    pv_text_printf(&resolver->text, "[process: %s]", name);
    pv_frame_id marker = pv_profile_add_marker(profile, pv_text_string(&resolver->text));
    return pv_profile_add_link(
        profile, (struct pv_link){PV_NO_THREAD, pv_profile_add_stack(profile, 0, marker)});
}

void pv_owners_link(struct pv_resolver *resolver, const struct pv_awaited *awaited,
                    struct pv_sample *sample)
{
    pv_link_id link = 0;
    if (awaited->owner)
        link = link_to_thread(resolver, awaited);
    else if (awaited->owner_name && *awaited->owner_name)
        link = link_to_process(resolver, awaited->owner_name);
    if (!link)
        return;
    sample->link = link;
    sample->state |= PV_SAMPLE_LINKS_OWNER;
}

static pv_stack_id place_taken(struct pv_resolver *resolver, const struct pv_awaited *awaited)
{
    struct pv_runtime *runtime = pv_capture_runtime(awaited->owner);
    pv_frame_id frame;
    return awaited->taken_at && runtime &&
                   pv_frame_names_find(&resolver->names, resolver->profile, runtime,
                                       awaited->taken_at, &frame)
               ? pv_profile_add_stack(resolver->profile, 0, frame)
               : 0;
}

void pv_owners_describe(struct pv_resolver *resolver, const struct pv_capture *capture)
{
    const struct pv_awaited *awaited = capture->awaited;
    struct pv_profile *profile = resolver->profile;
    if (!awaited->what)
        return;
    struct pv_wait wait = {
        .what = pv_profile_add_string(profile, awaited->what),
        .object = pv_profile_add_string(profile, awaited->object),
        .owner_pid = awaited->owner_pid,
        .has_timeout = awaited->has_timeout,
        .owner_has_ended = awaited->owner_has_ended,
        .is_deadlocked = awaited->is_deadlocked,
    };
    if (awaited->owner) {
        wait.owner_tid = awaited->owner->thread->tid;
        wait.owner = enter(resolver, *awaited->owner) + 1;
        wait.taken_at = place_taken(resolver, awaited);
    }
    pv_thread_id thread = enter(resolver, *capture);
    profile->threads.items[thread].wait = wait;
}
