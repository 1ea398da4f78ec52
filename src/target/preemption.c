#include "target/preemption.h"

#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/background.h"
#include "base/clock.h"
#include "base/timeslice.h"
#include "base/watched/watched.h"

#define SHORTEST_SLICE (100 * PV_MICROSECOND)
/* A thread that preempts another does so within a third of this. */
#define USUAL_DELAY (80 * PV_MICROSECOND)
/* The most that the target loses if the reader is itself held up. */
#define LONGEST_HOLD (5 * PV_MILLISECOND)

enum {
    CPU_LIMIT = 8192, /* the kernel's own */
    /* On a slow or emulated machine, the deadline is this many times what tgkill() took. */
    DELAY_IN_SENDINGS = 4,
    /* After a CPU was not taken on time, it counts as prompt again after this many that were. */
    PROBATION = 8,
};

enum holder_state {
    HOLDER_IDLE,
    HOLDER_WANTED,
    HOLDER_HOLDING,
    HOLDER_ENDING,
};

struct pv_cpu_holder {
    _Atomic enum holder_state state;
    atomic_bool is_pinned; /* a change of cpuset can undo it */
    _Atomic int64_t woke_at;
    int cpu;
    pid_t pid, tid;
    pthread_t thread;
    sem_t started;
    unsigned probation;
};

static bool change_state(struct pv_cpu_holder *holder, enum holder_state from, enum holder_state to)
{
    return atomic_compare_exchange_strong(&holder->state, &from, to);
}

static void hold(struct pv_cpu_holder *holder)
{
    holder->woke_at = pv_clock_now();
    if (pv_watched_cpu() != holder->cpu) {
        holder->is_pinned = false;
    } else if (change_state(holder, HOLDER_WANTED, HOLDER_HOLDING)) {
        int64_t deadline = holder->woke_at + LONGEST_HOLD;
        while (holder->state == HOLDER_HOLDING && pv_clock_now() < deadline)
            ;
        change_state(holder, HOLDER_HOLDING, HOLDER_IDLE);
    }
}

static void *serve(void *context)
{
    struct pv_cpu_holder *holder = context;
    pv_timeslice_request(SHORTEST_SLICE);
    holder->tid = gettid();
    sem_post(&holder->started);
    sigset_t wake;
    sigemptyset(&wake);
    sigaddset(&wake, PV_PREEMPTION_SIGNAL);
    while (holder->state != HOLDER_ENDING)
        if (sigwaitinfo(&wake, NULL) > 0)
            hold(holder);
    return NULL;
}

static void wake(const struct pv_cpu_holder *holder)
{
    syscall(SYS_tgkill, holder->pid, holder->tid, PV_PREEMPTION_SIGNAL);
}

static struct pv_cpu_holder *start_holder(int cpu)
{
    PV_AUTO_FREE struct pv_cpu_holder *holder = PV_NEW(struct pv_cpu_holder);
    holder->cpu = cpu;
    holder->pid = getpid();
    sem_init(&holder->started, 0, 0);
    if (!pv_background_start(&holder->thread, serve, holder))
        return NULL;
    while (sem_wait(&holder->started) != 0)
        ;
    return PV_TAKE(holder);
}

static bool pin(const struct pv_cpu_holder *holder, int cpu)
{
    cpu_set_t cpus[CPU_LIMIT / CPU_SETSIZE] = {0};
    CPU_SET_S((size_t)cpu, sizeof(cpus), cpus);
    return sched_setaffinity(holder->tid, sizeof(cpus), cpus) == 0;
}

bool pv_preemption_prepare(struct pv_preemption *preemption, struct pv_preemptor *preemptor,
                           int cpu)
{
    if (cpu < 0 || cpu >= CPU_LIMIT)
        return false;
    while (preemptor->holders.count <= (size_t)cpu)
        PV_PUSH(&preemptor->holders, NULL);
    struct pv_cpu_holder **slot = &preemptor->holders.items[cpu];
    struct pv_cpu_holder *holder = *slot = *slot ?: start_holder(cpu);
    if (!holder)
        return false;
    if (!holder->is_pinned) {
        if (!pin(holder, cpu))
            return false;
        holder->is_pinned = true;
    }
    holder->state = HOLDER_WANTED;
    *preemption = (struct pv_preemption){.holder = holder, .tid = holder->tid};
    return true;
}

void pv_preemption_begin(struct pv_preemption *preemption)
{
    int64_t start = preemption->began = pv_clock_now();
    wake(preemption->holder);
    int64_t delay = DELAY_IN_SENDINGS * (pv_clock_now() - start);
    preemption->deadline = start + PV_MIN(PV_MAX(delay, USUAL_DELAY), LONGEST_HOLD);
}

bool pv_preemption_await(struct pv_preemption *preemption, int64_t grace)
{
    struct pv_cpu_holder *holder = preemption->holder;
    int64_t deadline = (preemption->deadline ?: pv_clock_now() + USUAL_DELAY) + grace;
    while (holder->state == HOLDER_WANTED && pv_clock_now() < deadline)
        ;
    bool is_held = holder->state == HOLDER_HOLDING && holder->woke_at <= deadline;
    holder->probation = is_held ? PV_MAX(holder->probation, 1U) - 1 : PROBATION;
    return is_held;
}

int64_t pv_preemption_time(const struct pv_preemption *preemption)
{
    return preemption->holder->woke_at;
}

void pv_preemption_release(struct pv_preemption *preemption)
{
    if (preemption->holder)
        preemption->holder->state = HOLDER_IDLE;
    *preemption = (struct pv_preemption){0};
}

bool pv_preemptor_is_prompt(const struct pv_preemptor *preemptor, int cpu)
{
    const struct pv_cpu_holder *holder =
        (size_t)cpu < preemptor->holders.count ? preemptor->holders.items[cpu] : NULL;
    return holder && holder->is_pinned && !holder->probation;
}

/* A real-time thread may keep a holder from its CPU for good, so it is brought here to end. */
static void end_holder(struct pv_cpu_holder *holder)
{
    pin(holder, pv_watched_cpu());
    holder->state = HOLDER_ENDING;
    wake(holder);
    pthread_join(holder->thread, NULL);
    sem_destroy(&holder->started);
    free(holder);
}

void pv_preemptor_release(struct pv_preemptor *preemptor)
{
    PV_EACH (holder, &preemptor->holders)
        if (*holder)
            end_holder(*holder);
    PV_ARRAY_RELEASE(&preemptor->holders);
}
