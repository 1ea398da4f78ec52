#include "source/remote/on_cpu.h"

#include "base/clock.h"
#include "base/watched/watched.h"

#define RECENT_TIME (2 * PV_SECOND)

enum {
    MISSED_LIMIT = 64, /* for each thread */
    /* Chance puts a thread's samples ahead of its CPU time. This many periods are let pass. */
    OVERDRAFT = 4,
};

void pv_on_cpu_init(struct pv_on_cpu *on_cpu, uint32_t rate)
{
    *on_cpu = (struct pv_on_cpu){.period = PV_SECOND / PV_MAX(rate, 1U),
                                 .task_clock = pv_task_clock_open()};
}

void pv_on_cpu_begin_tick(struct pv_on_cpu *on_cpu, int64_t due)
{
    on_cpu->due = due;
    on_cpu->has_task_clock = false;
    pv_map_clear(&on_cpu->counted_cpus);
}

/* False if that cannot be told. */
static bool find_whether_it_ran(struct pv_on_cpu *on_cpu, const struct pv_capture *capture,
                                bool *ran_since_due)
{
    struct pv_sched sched;
    if (!pv_thread_read_sched(&capture->target->threads, capture->thread, &sched))
        return false;
    int cpu = capture->thread->stat.cpu;
    if (!on_cpu->has_task_clock || on_cpu->task_clock_cpu != cpu) {
        on_cpu->task_clock_cpu = cpu;
        on_cpu->has_task_clock =
            pv_task_clock_at(&on_cpu->task_clock, on_cpu->due, &on_cpu->task_clock_due) &&
            pv_watched_cpu() == cpu;
    }
    *ran_since_due = sched.last_ran >= on_cpu->task_clock_due;
    return on_cpu->has_task_clock;
}

/* Taking a CPU can hand it to another thread within the tick, which is not to count as well. */
static bool claim_cpu(struct pv_on_cpu *on_cpu, const struct pv_thread *thread)
{
    return (*pv_map_slot(&on_cpu->counted_cpus, (uint64_t)thread->stat.cpu))++ == 0;
}

static bool is_on_cpu(struct pv_on_cpu *on_cpu, const struct pv_capture *capture)
{
    const struct pv_threads *threads = &capture->target->threads;
    const struct pv_thread *thread = capture->thread;
    bool was_on_cpu = thread->activity == PV_ACTIVITY_RUNNING;
    if (thread->is_displaced ? find_whether_it_ran(on_cpu, capture, &was_on_cpu)
                             : threads->has_sched)
        return was_on_cpu && claim_cpu(on_cpu, thread);
    return !threads->has_schedstat ||
           capture->tracked->account.unsampled > -OVERDRAFT * on_cpu->period;
}

static bool was_missed(struct pv_on_cpu *on_cpu, const struct pv_capture *capture)
{
    bool ran_since_due;
    return capture->tracked->account.unsampled >= on_cpu->period / 2 &&
           capture->thread->stat.cpu == pv_watched_cpu() &&
           find_whether_it_ran(on_cpu, capture, &ran_since_due) && ran_since_due &&
           claim_cpu(on_cpu, capture->thread);
}

enum pv_on_cpu_result pv_on_cpu_check(struct pv_on_cpu *on_cpu, const struct pv_capture *capture)
{
    const struct pv_thread *thread = capture->thread;
    struct pv_cpu_account *account = &capture->tracked->account;
    if (!thread->has_run)
        return PV_ON_CPU_NO;
    if (account->runtime) {
        account->unsampled += (int64_t)(thread->counters.runtime - account->runtime);
        account->ran_at = capture->time;
    }
    account->runtime = thread->counters.runtime;

    bool is_asleep = thread->activity == PV_ACTIVITY_ASLEEP;
    if (!(is_asleep ? was_missed(on_cpu, capture) : is_on_cpu(on_cpu, capture)))
        return PV_ON_CPU_NO;
    account->unsampled -= on_cpu->period;
    if (!is_asleep)
        return PV_ON_CPU_YES;
    on_cpu->missed++;
    if (account->missed.count < MISSED_LIMIT)
        PV_PUSH(&account->missed, capture->time);
    return PV_ON_CPU_MISSED;
}

bool pv_on_cpu_ran_lately(const struct pv_on_cpu *on_cpu, const struct pv_thread *thread)
{
    const struct pv_tracked_thread *tracked = thread->attachment;
    return tracked && tracked->account.ran_at &&
           on_cpu->due - tracked->account.ran_at < RECENT_TIME;
}

bool pv_on_cpu_take_missed(struct pv_on_cpu *on_cpu, struct pv_tracked_thread *tracked,
                           int64_t *time)
{
    struct pv_cpu_account *account = &tracked->account;
    if (!account->missed.count)
        return false;
    *time = account->missed.items[0];
    memmove(account->missed.items, account->missed.items + 1,
            --account->missed.count * sizeof(*time));
    on_cpu->missed--;
    return true;
}

void pv_on_cpu_release(struct pv_on_cpu *on_cpu)
{
    pv_map_release(&on_cpu->counted_cpus);
    pv_task_clock_release(&on_cpu->task_clock);
}
