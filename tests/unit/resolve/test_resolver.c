#include "base/alloc.h"
#include "resolve/resolver.h"
#include "unit.h"

static const char *add(struct pv_profile *profile, const char *name)
{
    return pv_profile_string(profile, pv_profile_add_string(profile, name));
}

UNIT_TEST(test_endless_names_fill_an_interval_but_leave_room_for_the_host_s)
{
    PV_AUTO(pv_profile) profile;
    pv_profile_init(&profile, PV_DETAIL_STACKS);
    struct pv_resolver resolver;
    struct pv_tagger tagger = {0};
    pv_resolver_init(&resolver, &profile, &(struct pv_resolver_options){.tagger = &tagger});
    const int megabytes = 64;
    for (int i = 0; i < megabytes; i++) {
        PV_AUTO_FREE char *name = pv_sprintf("%*d", 1 << 20, i);
        ck_assert_uint_eq(strlen(add(&profile, name)), 1 << 20);
    }
    ck_assert_str_eq(add(&profile, "one more"), "[profile full]");
    pv_resolver_release(&resolver);
    ck_assert_str_eq(add(&profile, "host"), "host");
}

/* A sleeping thread of this process, whose samples are held until its wait's owner is known. */
struct waiter {
    struct pv_profile profile;
    struct pv_resolver resolver;
    struct pv_target_context context;
    struct pv_target *target;
    struct pv_thread thread;
};

static void waiter_init(struct waiter *waiter)
{
    *waiter = (struct waiter){.thread.tid = getpid()};
    pv_profile_init(&waiter->profile, PV_DETAIL_STACKS);
    pv_resolver_init(&waiter->resolver, &waiter->profile, &(struct pv_resolver_options){0});
    ck_assert_ptr_null(
        pv_target_open(&waiter->context, getpid(), PV_NATIVE_ALWAYS, &waiter->target));
}

static void waiter_release(struct waiter *waiter)
{
    pv_target_untrack(&waiter->thread);
    pv_resolver_release(&waiter->resolver);
    pv_target_free(waiter->target);
    pv_target_context_release(&waiter->context);
    pv_profile_release(&waiter->profile);
}

/* The function has no name yet, so the stack is kept unresolved. */
static void sample_in(struct waiter *waiter, pv_address function)
{
    struct pv_native_frame frame = {.pc = function};
    frame.module =
        pv_address_space_locate(pv_target_code(waiter->target), function, &frame.address);
    PV_AUTO(pv_unwound) unwound = {.end = PV_UNWIND_ROOT};
    PV_PUSH(&unwound.frames, frame);
    const struct pv_runtime_stack stack = {0};
    struct pv_capture capture = pv_capture_begin(waiter->target, &waiter->thread, 0);
    capture.stack = &stack;
    capture.native = capture.unwound = &unwound;
    capture.awaits_owner = true;
    struct pv_capture_sink sink = pv_resolver_sink(&waiter->resolver);
    sink.deliver(sink.context, &capture);
}

static void end_thread(struct waiter *waiter)
{
    pv_resolver_drop_thread(&waiter->resolver, waiter->thread.attachment);
    pv_resolver_finish(&waiter->resolver);
}

static uint64_t samples_in(const struct pv_profile *profile, const char *function)
{
    uint64_t count = 0;
    PV_EACH (total, &profile->totals) {
        const struct pv_frame *leaf =
            pv_profile_frame(profile, profile->stacks.items[total->stack].frame);
        count += strcmp(pv_profile_string(profile, leaf->name), function) == 0 ? total->count : 0;
    }
    return count;
}

UNIT_TEST(test_held_sample_keeps_its_stack_when_its_thread_is_captured_again)
{
    PV_AUTO(waiter) waiter;
    waiter_init(&waiter);
    sample_in(&waiter, (pv_address)pv_resolver_init);
    sample_in(&waiter, (pv_address)pv_resolver_release);
    end_thread(&waiter);
    ck_assert_uint_eq(samples_in(&waiter.profile, "pv_resolver_init"), 1);
}

UNIT_TEST(test_held_sample_outlives_its_thread)
{
    PV_AUTO(waiter) waiter;
    waiter_init(&waiter);
    sample_in(&waiter, (pv_address)pv_resolver_init);
    end_thread(&waiter);
    ck_assert_uint_eq(samples_in(&waiter.profile, "pv_resolver_init"), 1);
}
