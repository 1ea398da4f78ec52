#include "resolve/resolver.h"
#include "unit.h"

enum {
    THREADS = 6000,
    KEPT_APART = 5000,
    UNUSED_PID = 1 << 23, /* above any that the kernel gives */
};

struct fixture {
    struct pv_profile profile;
    struct pv_target_context context;
    struct pv_states_by_id states;
    struct pv_tagger *tagger;
};

static void fixture_release(struct fixture *fixture)
{
    pv_state_release(&fixture->states);
    pv_target_context_release(&fixture->context);
    pv_profile_release(&fixture->profile);
}

static struct pv_target *new_target(struct fixture *fixture, pid_t pid)
{
    return pv_target_new(&fixture->context, pv_process_open_opaque(pid, "brief"), PV_NATIVE_NEVER);
}

static const struct pv_profile_thread *enter_thread(struct fixture *fixture,
                                                    struct pv_target *target, pid_t tid)
{
    struct pv_identities identities = {&fixture->profile, &fixture->states, fixture->tagger};
    struct pv_thread thread = {.tid = tid};
    struct pv_capture capture = pv_capture_begin(target, &thread, 0);
    pv_thread_id id = pv_identities_thread(&identities, &capture);
    ck_assert_uint_eq(pv_identities_thread(&identities, &capture), id);
    pv_target_untrack(&thread);
    return &fixture->profile.threads.items[id];
}

static struct pv_profile_process enter_process(struct fixture *fixture, pid_t pid)
{
    PV_AUTO_PTR(pv_target) target = new_target(fixture, pid);
    pv_process_id id = enter_thread(fixture, target, pid)->process;
    return fixture->profile.processes.items[id];
}

static void assert_later_threads_are_merged(enum pv_detail detail, size_t thread_limit)
{
    PV_AUTO(fixture) fixture = {0};
    pv_profile_init(&fixture.profile, detail);
    fixture.profile.thread_limit = thread_limit;
    PV_AUTO_PTR(pv_target) target = new_target(&fixture, UNUSED_PID);
    for (pid_t tid = 1; tid <= THREADS; tid++)
        ck_assert_int_eq(enter_thread(&fixture, target, tid)->tid, tid <= KEPT_APART ? tid : 0);
    ck_assert_uint_eq(fixture.profile.threads.count, KEPT_APART + 1);
}

UNIT_TEST(test_threads_without_end_are_merged_in_a_profile_of_bins)
{
    assert_later_threads_are_merged(PV_DETAIL_BINS, 0);
}

UNIT_TEST(test_threads_past_a_profile_s_limit_are_merged)
{
    assert_later_threads_are_merged(PV_DETAIL_TIMELINE, KEPT_APART);
}

UNIT_TEST(test_processes_without_end_are_merged_once_the_profile_is_full)
{
    PV_AUTO(fixture) fixture = {0};
    pv_profile_init(&fixture.profile, PV_DETAIL_TIMELINE);
    fixture.profile.size_limit = 10000;
    ck_assert_int_eq(enter_process(&fixture, UNUSED_PID).pid, UNUSED_PID);
    struct pv_profile_process rest = {0};
    for (pid_t i = 1; i < THREADS; i++)
        rest = enter_process(&fixture, UNUSED_PID + i);
    ck_assert_str_eq(pv_profile_string(&fixture.profile, rest.command), "[profile full]");
    ck_assert_uint_lt(fixture.profile.processes.count, 200);
    ck_assert_uint_lt(fixture.profile.threads.count, 200);
}

UNIT_TEST(test_tagged_processes_add_nothing_to_a_full_profile)
{
    struct pv_tagger tagger = {0};
    ck_assert_ptr_null(pv_containers_open(&tagger.containers, NULL));
    PV_AUTO(fixture) fixture = {.tagger = &tagger};
    struct pv_profile *profile = &fixture.profile;
    pv_profile_init(profile, PV_DETAIL_STACKS);
    profile->size_limit = 10000;
    size_t size_when_full = 0;
    for (pid_t pid = UNUSED_PID; pid < UNUSED_PID + THREADS; pid++) {
        bool was_full = pv_profile_is_full(profile);
        struct pv_profile_process entry = enter_process(&fixture, pid);
        ck_assert_int_eq(entry.pid, was_full ? 0 : pid);
        if (!was_full)
            continue;
        ck_assert_str_eq(pv_profile_string(profile, entry.tags[PV_TAG_NAME]), "[profile full]");
        size_when_full = size_when_full ?: profile->size;
    }
    ck_assert_uint_eq(profile->size, size_when_full);
    pv_containers_release(&tagger.containers);
}
