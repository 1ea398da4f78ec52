#include "resolve/identities.h"
#include "unit.h"

enum {
    THREADS = 6000,
    KEPT_APART = 5000,
};

static pv_thread_id enter_brief_thread(struct pv_profile *profile, struct pv_subject *subject,
                                       pid_t tid)
{
    struct pv_thread thread = {.tid = tid};
    struct pv_tracked_thread tracked = {0};
    struct pv_capture capture = {.subject = subject, .thread = &thread, .tracked = &tracked};
    pv_thread_id id = pv_identities_thread(profile, &capture);
    ck_assert_uint_eq(pv_identities_thread(profile, &capture), id);
    tracked.free_notes(tracked.notes);
    return id;
}

static void assert_later_threads_are_merged(enum pv_detail detail, size_t thread_limit)
{
    PV_AUTO(pv_profile) profile = {0};
    pv_profile_init(&profile, detail);
    profile.thread_limit = thread_limit;
    struct pv_subject subject = {0};
    pv_identities_enter_subject(&profile, &subject, (struct pv_profile_process){.pid = 1});
    for (pid_t tid = 1; tid <= THREADS; tid++) {
        pv_thread_id id = enter_brief_thread(&profile, &subject, tid);
        ck_assert_int_eq(profile.threads.items[id].tid, tid <= KEPT_APART ? tid : 0);
    }
    ck_assert_uint_eq(profile.threads.count, KEPT_APART + 1);
    free(subject.notes);
}

UNIT_TEST(test_threads_without_end_are_merged_in_a_profile_of_bins)
{
    assert_later_threads_are_merged(PV_DETAIL_BINS, 0);
}

UNIT_TEST(test_threads_past_a_profile_s_limit_are_merged)
{
    assert_later_threads_are_merged(PV_DETAIL_TIMELINE, KEPT_APART);
}
