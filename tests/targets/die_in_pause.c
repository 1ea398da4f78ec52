/* For LD_PRELOAD into pitviper: kills it as it starts to copy a thread that it has seen stop. */
#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/uio.h>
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

ssize_t process_vm_readv(pid_t pid, const struct iovec *local, unsigned long local_count,
                         const struct iovec *remote, unsigned long remote_count,
                         unsigned long flags)
{
    if (has_seen_stop)
        raise(SIGKILL);
    return NEXT(process_vm_readv)(pid, local, local_count, remote, remote_count, flags);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
