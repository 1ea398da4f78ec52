#include "base/background.h"

#include <fcntl.h>
#include <signal.h>

/* The demanglers recurse, and musl gives a thread only 128 KB. */
#define STACK_SIZE ((size_t)8 << 20)
#define RESERVED_DESCRIPTORS 8192L

/* A thread inherits its creator's mask, so it never runs with a signal unblocked. */
bool pv_background_start(pthread_t *thread, void *(*run)(void *context), void *context)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(thread, &attributes, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return failure == 0;
}

void pv_background_init_condition(pthread_cond_t *condition)
{
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &monotonic);
    pthread_condattr_destroy(&monotonic);
}

void pv_background_reserve_descriptors(void)
{
    int highest = (int)PV_MIN(sysconf(_SC_OPEN_MAX), RESERVED_DESCRIPTORS) - 1;
    close(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, highest));
}
