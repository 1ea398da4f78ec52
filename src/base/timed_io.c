#include "base/timed_io.h"

#include <pthread.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/timed_thread.h"
#include "base/watched/watched.h"

/* The timeout is WAITS of these. It is split so that pitviper's being stopped, as by SIGSTOP, uses
 * up only one. */
#define WAIT (250 * PV_MILLISECOND)
enum {
    WAITS = 4,
    LATE_LIMIT = 16, /* threads that may be stuck; past it, all work is refused */
};

struct run {
    struct pv_timed_io io;
    bool is_done, is_late;
    _Alignas(max_align_t) char job[];
};

/* The runs that timed out and have not returned. Global, as they outlive whatever started them. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const struct run *late[LATE_LIMIT];

/* The slot of `late` that holds `run`, or a free one for NULL. Call it with the lock held. */
static const struct run **place_of(const struct run *run)
{
    for (size_t i = 0; i < LATE_LIMIT; i++)
        if (late[i] == run)
            return &late[i];
    return NULL;
}

static bool is_refused(uint64_t key)
{
    pthread_mutex_lock(&lock);
    bool is_found = !place_of(NULL);
    for (size_t i = 0; i < LATE_LIMIT; i++)
        is_found |= late[i] && late[i]->io.key == key;
    pthread_mutex_unlock(&lock);
    return is_found;
}

static void discard(struct run *run)
{
    if (run->io.discard)
        run->io.discard(run->job);
    free(run);
}

static void *perform(void *context)
{
    struct run *run = context;
    run->io.work(run->job);
    pthread_mutex_lock(&lock);
    run->is_done = true;
    bool is_late = run->is_late;
    const struct run **place = place_of(run);
    if (place)
        *place = NULL;
    pthread_mutex_unlock(&lock);
    if (is_late)
        discard(run);
    return NULL;
}

/* Abandons the run. False if it has finished in the meantime. */
static bool leave_behind(struct run *run)
{
    pthread_mutex_lock(&lock);
    bool is_late = run->is_late = !run->is_done;
    const struct run **place = place_of(NULL);
    if (is_late && place)
        *place = run;
    pthread_mutex_unlock(&lock);
    return is_late;
}

static bool await(struct run *run, struct pv_timed_thread *thread)
{
    for (int i = 0; i < WAITS; i++)
        if (pv_timed_thread_join(thread, WAIT))
            return true;
    if (!leave_behind(run))
        return pv_timed_thread_join(thread, INT64_MAX);
    pv_timed_thread_detach(thread);
    /* Other threads must not log: see pv_log_hold(). */
    if (gettid() == (pv_watched_task() ?: getpid()))
        pv_log_note("a file system does not answer; until it does, frames may lack their names");
    return false;
}

bool pv_timed_io_run(struct pv_timed_io io, void *job)
{
    struct run *run = pv_alloc(1, sizeof(*run) + io.job_size);
    run->io = io;
    memcpy(run->job, job, io.job_size);
    struct pv_timed_thread *thread =
        is_refused(io.key) ? NULL : pv_timed_thread_start(perform, run);
    if (!thread) {
        discard(run);
        return false;
    }
    if (!await(run, thread))
        return false;
    memcpy(job, run->job, io.job_size);
    free(run);
    return true;
}
