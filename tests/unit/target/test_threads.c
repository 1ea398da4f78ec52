#include "target/threads.h"
#include "unit.h"

/* Above the kernel's largest pid_max, so no real thread has them. */
enum {
    OLD_TID = 5000001,
    NEW_TID = 5000002,
};

UNIT_TEST(test_thread_that_reuses_an_inner_tid_is_found_after_the_old_one_is_dropped)
{
    PV_AUTO_PTR(pv_process) process = NULL;
    ck_assert_ptr_null(pv_process_open(getpid(), &process));
    PV_AUTO(pv_threads) threads = {0};
    pv_threads_init(&threads, process, NULL);
    const pv_inner_tid reused = {OLD_TID};
    struct pv_thread *old = pv_threads_adopt(&threads, OLD_TID, reused);
    const struct pv_thread *successor = pv_threads_adopt(&threads, NEW_TID, reused);

    ck_assert_int_eq(pv_thread_poll(&threads, old), PV_ACTIVITY_ENDED);
    pv_threads_update(&threads);
    ck_assert_ptr_eq(pv_threads_find_inner(&threads, reused), successor);
}
