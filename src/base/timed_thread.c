#include "base/timed_thread.h"

#include "base/alloc.h"
#include "base/background.h"
#include "base/clock.h"

struct pv_timed_thread {
    pthread_t id;
    void *(*run)(void *context);
    void *context;

    pthread_mutex_t lock;
    pthread_cond_t ended;
    bool has_ended, is_detached;
};

static void free_thread(struct pv_timed_thread *thread)
{
    pthread_cond_destroy(&thread->ended);
    pthread_mutex_destroy(&thread->lock);
    free(thread);
}

static void *run_and_signal(void *context)
{
    struct pv_timed_thread *thread = context;
    thread->run(thread->context);
    pthread_mutex_lock(&thread->lock);
    thread->has_ended = true;
    bool is_detached = thread->is_detached;
    pthread_cond_signal(&thread->ended);
    pthread_mutex_unlock(&thread->lock);
    if (is_detached)
        free_thread(thread);
    return NULL;
}

struct pv_timed_thread *pv_timed_thread_start(void *(*run)(void *context), void *context)
{
    struct pv_timed_thread *thread = PV_NEW(struct pv_timed_thread);
    thread->run = run;
    thread->context = context;
    pthread_mutex_init(&thread->lock, NULL);
    pv_background_init_condition(&thread->ended);
    if (pv_background_start(&thread->id, run_and_signal, thread))
        return thread;
    free_thread(thread);
    return NULL;
}

bool pv_timed_thread_join(struct pv_timed_thread *thread, int64_t timeout)
{
    int64_t deadline;
    if (__builtin_add_overflow(pv_clock_now(), timeout, &deadline))
        deadline = INT64_MAX;
    struct timespec until = pv_clock_span(deadline);
    pthread_mutex_lock(&thread->lock);
    while (timeout > 0 && !thread->has_ended &&
           pthread_cond_timedwait(&thread->ended, &thread->lock, &until) == 0) {
    }
    bool has_ended = thread->has_ended;
    pthread_mutex_unlock(&thread->lock);
    if (!has_ended)
        return false;
    pthread_join(thread->id, NULL);
    free_thread(thread);
    return true;
}

void pv_timed_thread_detach(struct pv_timed_thread *thread)
{
    pthread_detach(thread->id);
    pthread_mutex_lock(&thread->lock);
    thread->is_detached = true;
    bool has_ended = thread->has_ended;
    pthread_mutex_unlock(&thread->lock);
    if (has_ended)
        free_thread(thread);
}
