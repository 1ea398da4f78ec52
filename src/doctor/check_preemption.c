#include "doctor/check_preemption.h"

#include "base/clock.h"
#include "target/preemption.h"
#include "target/threads.h"

#define GAP (2 * PV_MILLISECOND)

struct pv_error *pv_check_preemption(const struct pv_dummy *dummy, unsigned tries,
                                     unsigned *on_time)
{
    PV_AUTO_PTR(pv_process) process = NULL;
    PV_TRY(pv_process_open(dummy->pid, &process));
    PV_AUTO(pv_threads) threads;
    pv_threads_init(&threads, process, NULL);
    if (!threads.has_schedstat)
        return pv_error_remedy(
            pv_error_new(PV_UNSUPPORTED,
                         "the kernel does not show when a thread runs, as in gVisor"),
            "for exact stacks give --blocking, which can cut a system call short");
    struct pv_thread *thread = pv_threads_adopt(&threads, dummy->pid, (pv_inner_tid){dummy->pid});
    PV_AUTO(pv_preemptor) preemptor = {0};
    *on_time = 0;
    for (unsigned i = 0; i < tries; i++) {
        nanosleep(&(struct timespec){.tv_nsec = GAP}, NULL);
        bool is_running = pv_thread_poll(&threads, thread) == PV_ACTIVITY_RUNNING;
        PV_AUTO(pv_preemption) preemption = {0};
        if (!pv_preemption_prepare(&preemption, &preemptor, thread->stat.cpu))
            return pv_error_remedy(
                pv_error_new(PV_DENIED, "pitviper may not start a thread on a CPU of its choice"),
                "allow sched_setaffinity() in the seccomp filter, or raise the limit on threads");
        if (is_running)
            pv_preemption_begin(&preemption);
        *on_time += !is_running || pv_preemption_await(&preemption, 0);
    }
    return NULL;
}
