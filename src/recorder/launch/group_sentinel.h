/* Tells a signal that was sent to pitviper alone from one that its whole process group got.
 *
 * A launched program is in that group, so it must be passed the one and not the other, but their
 * siginfo_t is the same. The sentinel is one more process in the group, which blocks all signals
 * and says whether it has had one too. It ends when pitviper does. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <sys/types.h>

/* All zeros is none. Once it is started, it must not be moved. */
struct pv_group_sentinel {
    bool has_thread;
    pthread_t thread; /* its parent, which leaves the program as the first thread's only child */
    int socket, far_end;
    pid_t pid; /* 0 if it could not be started, or has failed */
};

void pv_group_sentinel_start(struct pv_group_sentinel *sentinel);

/* Whether it has had that signal since it was last asked, or gets it within some milliseconds. */
bool pv_group_sentinel_saw(struct pv_group_sentinel *sentinel, int number);

void pv_group_sentinel_release(struct pv_group_sentinel *sentinel);
