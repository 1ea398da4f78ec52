/* What decides which files a process may read, and how one of our threads takes the same rights. */
#pragma once

#include "target/process.h"

struct pv_creds {
    uid_t uid;
    gid_t gid;
    PV_ARRAY(gid_t) groups;
    uint32_t overrides; /* its capabilities that override a file's mode, in our user namespace */
    bool may_change;    /* it can become another user without exec */
};

/* Replaces `rights`, or leaves them and returns false. A zombie still has its last ones. */
PV_MUST_CHECK bool pv_creds_read(const struct pv_process *process, struct pv_creds *creds);

/* The same, but false if the process has ended or called exec: a setuid program's rights are not
 * those of the program before it. */
PV_MUST_CHECK bool pv_creds_read_unless_execed(struct pv_process *process, struct pv_creds *creds);

/* Those that everybody has. */
struct pv_creds pv_creds_of_nobody(void);

struct pv_creds pv_creds_copy(const struct pv_creds *creds);

void pv_creds_release(struct pv_creds *creds);

/* Whether their user owns the open file, or everyone may read it. */
bool pv_creds_mode_allows(const struct pv_creds *creds, int fd);

/* Holds a thread's own rights while it has another's. Its release gives them back. */
struct pv_creds_saved {
    bool is_open;
    struct pv_creds own;
    uint64_t capabilities;
};

/* For the calling thread alone, which is also without its other capabilities meanwhile. It fails
 * for another user's without CAP_SETUID and CAP_SETGID, and then nothing has changed. */
PV_MUST_CHECK bool pv_creds_override(struct pv_creds_saved *saved, const struct pv_creds *creds);
void pv_creds_saved_release(struct pv_creds_saved *saved);
