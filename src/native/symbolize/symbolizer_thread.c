#include "native/symbolize/symbolizer_thread.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/alloc.h"
#include "base/background.h"
#include "base/clock.h"
#include "base/timed_thread.h"

/* Past this total, the least recently used symbols and DWARF are unloaded. The latest module's
 * always stay. */
#define TABLE_BUDGET ((size_t)320 << 20)

/* Long enough to load the largest DWARF that is accepted. */
#define STOP_TIMEOUT (5 * PV_SECOND)

struct pv_symbolizer_thread {
    struct pv_timed_thread *thread;                 /* NULL if it could not be started */
    PV_ARRAY(struct pv_module_symbolizer *) loaded; /* the thread's own; the latest used is last */

    pthread_mutex_t lock;
    pthread_cond_t has_work, is_idle;
    struct pv_symbolize_jobs queue, done;
    size_t next; /* in `queue`, which is emptied when all of it is done */
    bool should_stop;
    atomic_bool has_done;
};

static void forget_tables(struct pv_symbolizer_thread *worker,
                          const struct pv_module_symbolizer *module_symbolizer)
{
    size_t kept = 0;
    PV_EACH (other, &worker->loaded)
        if (*other != module_symbolizer)
            worker->loaded.items[kept++] = *other;
    worker->loaded.count = kept;
}

static void keep_tables(struct pv_symbolizer_thread *worker,
                        struct pv_module_symbolizer *module_symbolizer)
{
    size_t total = pv_module_symbolizer_size(module_symbolizer);
    if (total == 0)
        return;
    PV_EACH (other, &worker->loaded)
        total += pv_module_symbolizer_size(*other);
    while (total > TABLE_BUDGET && worker->loaded.count > 0) {
        struct pv_module_symbolizer *oldest = worker->loaded.items[0];
        total -= pv_module_symbolizer_size(oldest);
        pv_module_symbolizer_unload(oldest);
        forget_tables(worker, oldest);
    }
    PV_PUSH(&worker->loaded, module_symbolizer);
}

static void perform(struct pv_symbolizer_thread *worker, struct pv_symbolize_job *job)
{
    forget_tables(worker, job->module_symbolizer);
    if (job->frees_module_symbolizer) {
        pv_module_symbolizer_free(PV_TAKE(job->module_symbolizer));
        return;
    }
    job->name = pv_module_symbolizer_lookup(job->module_symbolizer, job->address, job->detail);
    keep_tables(worker, job->module_symbolizer);
}

/* The lock is held, except during the work. */
static void do_next(struct pv_symbolizer_thread *worker)
{
    struct pv_symbolize_job job = worker->queue.list.items[worker->next];
    pthread_mutex_unlock(&worker->lock);
    perform(worker, &job);
    pthread_mutex_lock(&worker->lock);
    PV_PUSH(&worker->done.list, job);
    atomic_store(&worker->has_done, true);
    if (++worker->next == worker->queue.list.count) {
        worker->next = worker->queue.list.count = 0;
        pthread_cond_signal(&worker->is_idle);
    }
}

static void *run(void *context)
{
    struct pv_symbolizer_thread *worker = context;
    pthread_mutex_lock(&worker->lock);
    while (!worker->should_stop) {
        if (worker->queue.list.count)
            do_next(worker);
        else
            pthread_cond_wait(&worker->has_work, &worker->lock);
    }
    pthread_mutex_unlock(&worker->lock);
    return NULL;
}

struct pv_symbolizer_thread *pv_symbolizer_thread_start(void)
{
    struct pv_symbolizer_thread *worker = PV_NEW(struct pv_symbolizer_thread);
    pv_background_init_condition(&worker->is_idle);
    pthread_cond_init(&worker->has_work, NULL);
    pthread_mutex_init(&worker->lock, NULL);
    worker->thread = pv_timed_thread_start(run, worker);
    return worker;
}

void pv_symbolizer_thread_add(struct pv_symbolizer_thread *worker, struct pv_symbolize_job job)
{
    pthread_mutex_lock(&worker->lock);
    PV_PUSH(&worker->queue.list, job);
    if (!worker->thread)
        do_next(worker);
    pthread_mutex_unlock(&worker->lock);
    pthread_cond_signal(&worker->has_work);
}

void pv_symbolizer_thread_collect(struct pv_symbolizer_thread *worker,
                                  struct pv_symbolize_jobs *done)
{
    done->list.count = 0;
    if (!atomic_load(&worker->has_done))
        return;
    pthread_mutex_lock(&worker->lock);
    struct pv_symbolize_jobs empty = *done;
    *done = worker->done;
    worker->done = empty;
    atomic_store(&worker->has_done, false);
    pthread_mutex_unlock(&worker->lock);
}

bool pv_symbolizer_thread_wait(struct pv_symbolizer_thread *worker, int64_t deadline)
{
    struct timespec until = pv_clock_span(deadline);
    pthread_mutex_lock(&worker->lock);
    while (worker->queue.list.count &&
           pthread_cond_timedwait(&worker->is_idle, &worker->lock, &until) == 0) {
    }
    bool is_idle = worker->queue.list.count == 0;
    pthread_mutex_unlock(&worker->lock);
    return is_idle;
}

bool pv_symbolizer_thread_stop(struct pv_symbolizer_thread *worker, struct pv_symbolize_jobs *left)
{
    pthread_mutex_lock(&worker->lock);
    worker->should_stop = true;
    pthread_mutex_unlock(&worker->lock);
    pthread_cond_signal(&worker->has_work);
    if (worker->thread && !pv_timed_thread_join(worker->thread, STOP_TIMEOUT)) {
        pv_timed_thread_detach(worker->thread);
        return false;
    }
    pv_symbolizer_thread_collect(worker, left);
    for (size_t i = worker->next; i < worker->queue.list.count; i++)
        PV_PUSH(&left->list, worker->queue.list.items[i]);
    PV_ARRAY_RELEASE(&worker->queue.list);
    PV_ARRAY_RELEASE(&worker->done.list);
    PV_ARRAY_RELEASE(&worker->loaded);
    pthread_cond_destroy(&worker->has_work);
    pthread_cond_destroy(&worker->is_idle);
    pthread_mutex_destroy(&worker->lock);
    free(worker);
    return true;
}
