#include "resolve/identities.h"
#include "unit.h"

enum {
    THREADS = 6000,
    KEPT_APART = 5000,
    UNUSED_PID = 1 << 23, /* above any that the kernel gives */
};

static pv_thread_id enter_brief_thread(struct pv_profile *profile, struct pv_target *target,
                                       pid_t tid)
{
    struct pv_thread thread = {.tid = tid};
    struct pv_tracked_thread tracked = {0};
    struct pv_capture capture = {.target = target, .thread = &thread, .tracked = &tracked};
    pv_thread_id id = pv_identities_thread(profile, &capture);
    ck_assert_uint_eq(pv_identities_thread(profile, &capture), id);
    if (tracked.notes)
        tracked.free_notes(tracked.notes);
    return id;
}

static void assert_later_threads_are_merged(enum pv_detail detail, size_t thread_limit)
{
    PV_AUTO(pv_profile) profile = {0};
    pv_profile_init(&profile, detail);
    profile.thread_limit = thread_limit;
    struct pv_target target = {0};
    pv_identities_enter_target(&profile, &target, (struct pv_profile_process){.pid = 1});
    for (pid_t tid = 1; tid <= THREADS; tid++) {
        pv_thread_id id = enter_brief_thread(&profile, &target, tid);
        ck_assert_int_eq(profile.threads.items[id].tid, tid <= KEPT_APART ? tid : 0);
    }
    ck_assert_uint_eq(profile.threads.count, KEPT_APART + 1);
    free(target.notes);
}

UNIT_TEST(test_threads_without_end_are_merged_in_a_profile_of_bins)
{
    assert_later_threads_are_merged(PV_DETAIL_BINS, 0);
}

UNIT_TEST(test_threads_past_a_profile_s_limit_are_merged)
{
    assert_later_threads_are_merged(PV_DETAIL_TIMELINE, KEPT_APART);
}

static pv_thread_id enter_brief_process(struct pv_profile *profile, pid_t pid)
{
    struct pv_target *target = pv_target_new(pv_process_open_opaque(pid, "brief"), NULL);
    pv_identities_add_target(profile, target, NULL);
    struct pv_thread thread = {.tid = pid};
    struct pv_tracked_thread tracked = {0};
    struct pv_capture capture = {.target = target, .thread = &thread, .tracked = &tracked};
    pv_thread_id id = pv_identities_thread(profile, &capture);
    tracked.free_notes(tracked.notes);
    pv_target_free(target);
    return id;
}

UNIT_TEST(test_processes_without_end_are_merged_once_the_profile_is_full)
{
    PV_AUTO(pv_profile) profile = {0};
    pv_profile_init(&profile, PV_DETAIL_TIMELINE);
    profile.size_limit = 10000;
    pv_thread_id first = enter_brief_process(&profile, UNUSED_PID), last = first;
    for (pid_t i = 1; i < THREADS; i++)
        last = enter_brief_process(&profile, UNUSED_PID + i);
    ck_assert_int_eq(profile.processes.items[profile.threads.items[first].process].pid, UNUSED_PID);
    struct pv_profile_process rest = profile.processes.items[profile.threads.items[last].process];
    ck_assert_str_eq(pv_profile_string(&profile, rest.command), "[profile full]");
    ck_assert_uint_lt(profile.processes.count, 200);
    ck_assert_uint_lt(profile.threads.count, 200);
}

UNIT_TEST(test_described_processes_add_nothing_to_a_full_profile)
{
    PV_AUTO(pv_profile) profile = {0};
    pv_profile_init(&profile, PV_DETAIL_STACKS);
    profile.size_limit = 10000;
    size_t size_when_full = 0;
    for (pid_t pid = 1; pid <= THREADS; pid++) {
        bool was_full = pv_profile_is_full(&profile);
        struct pv_target target = {0};
        pv_identities_enter_target(&profile, &target, (struct pv_profile_process){.pid = pid});
        pv_thread_id id = enter_brief_thread(&profile, &target, pid);
        free(target.notes);
        struct pv_profile_process entry =
            profile.processes.items[profile.threads.items[id].process];
        ck_assert_int_eq(entry.pid, was_full ? 0 : pid);
        if (!was_full)
            continue;
        ck_assert_str_eq(pv_profile_string(&profile, entry.tags[PV_TAG_NAME]), "[profile full]");
        size_when_full = size_when_full ?: profile.size;
    }
    ck_assert_uint_eq(profile.size, size_when_full);
}
