/* Starts a program that has no capability, can gain none, and is not root. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

enum {
    PV_UNPRIVILEGED_DESCRIPTORS = 4
};

struct pv_unprivileged {
    int program, directory; /* open, so that it needs no right to the paths to them */
    char *const *arguments, *const *environment;
    uid_t user;         /* and group, if the caller is root; else it keeps the caller's */
    bool may_stay_root; /* if it cannot change: it then confines itself in another way */
    int descriptors[PV_UNPRIVILEGED_DESCRIPTORS]; /* which become 0, 1, ... */
};

/* Returns once the program runs. `name` is for the error. Any thread may call it. */
PV_MUST_CHECK struct pv_error *pv_unprivileged_spawn(const struct pv_unprivileged *plan,
                                                     const char *name, pid_t *pid);

/* Collects it if it has ended, and `*pid` is then 0. That is also a pid that both accept. */
bool pv_unprivileged_has_ended(pid_t *pid);

/* For one that has been told to end. Waits for that many nanoseconds, and then kills it. */
void pv_unprivileged_end(pid_t *pid, int64_t patience);

/* A short sleep, between two looks at it. */
void pv_unprivileged_rest(void);
