/* For LD_PRELOAD into pitviper: kills it as it starts to copy a thread that it has seen stop. */
#include <dlfcn.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/wait.h>

#define NEXT(function) ((typeof(&(function)))dlsym(RTLD_NEXT, #function))

static bool has_seen_stop;

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
int waitid(idtype_t type, id_t id, siginfo_t *event, int options)
{
    int result = NEXT(waitid)(type, id, event, options);
    has_seen_stop = result == 0 && event->si_pid && event->si_code == CLD_TRAPPED;
    return result;
}

/* The copy itself does not go through libc, but this comes just before: see delegate.c. */
int getcpu(unsigned *cpu, unsigned *node)
{
    if (has_seen_stop)
        raise(SIGKILL);
    return NEXT(getcpu)(cpu, node);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
