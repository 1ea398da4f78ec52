#include <pthread.h>
#include <sched.h>
#include <semaphore.h>

#include "runtime/libc/pthreads.h"
#include "unit.h"

static void *wait_on_semaphore(void *semaphore)
{
    sem_wait(semaphore);
    return NULL;
}

static void *wait_on_condition(void *condition)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    pthread_cond_wait(condition, &mutex);
    return NULL;
}

static pv_address awaited_by(pthread_t thread)
{
    PV_AUTO_PTR(pv_process) process = NULL;
    ck_assert_ptr_null(pv_process_open(getpid(), &process));
    PV_AUTO(pv_prefetch_set) prefetch = {0};
    PV_AUTO(pv_snapshot) snapshot = {0};
    pv_snapshot_take(&snapshot, process, &prefetch);
    return pv_pthreads_awaited(&snapshot, pv_pthreads_usual_tid_offsets[0], thread);
}

/* The test's time limit ends a wait that is in vain. */
static void await_waiter(pthread_t thread, const void *awaited)
{
    while (awaited_by(thread) != (uintptr_t)awaited)
        sched_yield();
}

UNIT_TEST(test_descriptor_shows_the_semaphore_or_condition_that_a_thread_waits_on)
{
    static sem_t semaphore;
    static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    pthread_t first, second;
    sem_init(&semaphore, 0, 0);
    pthread_create(&first, NULL, wait_on_semaphore, &semaphore);
    pthread_create(&second, NULL, wait_on_condition, &condition);
    await_waiter(first, &semaphore);
    await_waiter(second, &condition);
    ck_assert_uint_eq(awaited_by(pthread_self()), 0);
    sem_post(&semaphore);
    pthread_cond_signal(&condition);
    pthread_join(first, NULL);
    pthread_join(second, NULL);
}
