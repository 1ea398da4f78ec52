/* What decides which files a process may read, and how one of our threads takes the same rights. */
#pragma once

#include "target/process.h"

struct pv_rights {
    uid_t uid;
    gid_t gid;
    PV_ARRAY(gid_t) groups;
    uint32_t overrides; /* its capabilities that override a file's mode, in our user namespace */
    bool may_change;    /* it can become another user without exec */
};

/* Replaces `rights`, or leaves them and returns false. A zombie still has its last ones. */
PV_MUST_CHECK bool pv_rights_read(const struct pv_process *process, struct pv_rights *rights);

/* The same, but false if the process has ended or called exec: a setuid program's rights are not
 * those of the program before it. */
PV_MUST_CHECK bool pv_rights_read_of_image(struct pv_process *process, struct pv_rights *rights);

/* Those that everybody has. */
struct pv_rights pv_rights_of_nobody(void);

struct pv_rights pv_rights_copy(const struct pv_rights *rights);

void pv_rights_release(struct pv_rights *rights);

/* Whether their user owns the open file, or everyone may read it. */
bool pv_rights_mode_allows(const struct pv_rights *rights, int fd);

/* Holds a thread's own rights while it has another's. Its release gives them back. */
struct pv_rights_loan {
    bool is_open;
    struct pv_rights own;
    uint64_t capabilities;
};

/* For the calling thread alone, which is also without its other capabilities meanwhile. It fails
 * for another user's without CAP_SETUID and CAP_SETGID, and then nothing has changed. */
PV_MUST_CHECK bool pv_rights_borrow(struct pv_rights_loan *loan, const struct pv_rights *rights);
void pv_rights_loan_release(struct pv_rights_loan *loan);
