#include "resolve/resolver.h"

#include "resolve/identities.h"

void pv_resolver_init(struct pv_resolver *resolver, struct pv_profile *profile)
{
    *resolver = (struct pv_resolver){.profile = profile};
}

void pv_resolver_release(struct pv_resolver *resolver)
{
    pv_frame_names_release(&resolver->names);
    pv_text_release(&resolver->text);
}

void pv_resolver_add_subject(struct pv_resolver *resolver, struct pv_subject *subject,
                             struct pv_subject *parent)
{
    pv_identities_add_subject(resolver->profile, subject, parent);
}

static pv_stack_id push_marker(struct pv_resolver *resolver, pv_stack_id stack, const char *name)
{
    return pv_profile_add_stack(resolver->profile, stack,
                                pv_profile_add_marker(resolver->profile, name));
}

static pv_stack_id native_thread_root(struct pv_resolver *resolver, const struct pv_thread *thread)
{
    pv_text_cut(&resolver->text, 0);
    pv_text_printf(&resolver->text, "[native thread: %s]", thread->stat.name);
    return push_marker(resolver, 0, pv_text_string(&resolver->text));
}

static void resolve_stack(struct pv_resolver *resolver, const struct pv_capture *capture,
                          struct pv_thread_notes *notes)
{
    notes->stack = 0;
    if (notes->is_native)
        notes->stack = native_thread_root(resolver, capture->thread);
    else if (notes->loss != PV_LOSS_NONE)
        notes->stack = push_marker(resolver, 0, pv_loss_causes[notes->loss].frame);
    for (size_t i = capture->stack->frames.count; i-- > 0;) {
        pv_frame_id frame;
        if (pv_frame_names_find(&resolver->names, resolver->profile, capture->subject->runtime,
                                &capture->stack->frames.items[i], &frame)) {
            notes->stack = pv_profile_add_stack(resolver->profile, notes->stack, frame);
        } else {
            notes->loss = PV_LOSS_UNKNOWN_CODE;
            notes->stack = push_marker(resolver, notes->stack, pv_loss_causes[notes->loss].frame);
        }
    }
}

static bool is_wanted(const struct pv_resolver *resolver, const struct pv_thread_notes *notes)
{
    return (resolver->profile->run.mode != PV_MODE_GIL || notes->holds_gil) &&
           !(notes->is_native && resolver->hides_native_threads);
}

static void deliver(void *context, const struct pv_capture *capture)
{
    struct pv_resolver *resolver = context;
    struct pv_profile *profile = resolver->profile;
    struct pv_thread_notes *notes = pv_identities_notes(capture);
    if (capture->stack) {
        notes->loss = capture->loss;
        notes->holds_gil = capture->stack->is_attached;
        notes->is_native = capture->stack->frames.count == 0 && capture->loss == PV_LOSS_NONE;
    }
    if (!is_wanted(resolver, notes))
        return;
    bool has_sample = notes->loss == PV_LOSS_NONE || pv_loss_causes[notes->loss].frame;
    if (has_sample && capture->stack)
        resolve_stack(resolver, capture, notes);
    if (notes->loss != PV_LOSS_NONE)
        profile->run.losses[notes->loss]++;
    if (!has_sample)
        return;
    struct pv_sample sample = {
        .time = capture->time - resolver->first_tick,
        .thread = pv_identities_thread(profile, capture),
        .stack = notes->stack,
        .state = (capture->is_active ? PV_SAMPLE_ACTIVE : 0) |
                 (notes->holds_gil ? PV_SAMPLE_HOLDS_GIL : 0),
    };
    pv_profile_add_sample(profile, &sample);
}

struct pv_capture_sink pv_resolver_sink(struct pv_resolver *resolver)
{
    return (struct pv_capture_sink){deliver, resolver};
}
