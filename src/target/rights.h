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

/* Those that everybody has. */
struct pv_rights pv_rights_of_nobody(void);

struct pv_rights pv_rights_copy(const struct pv_rights *rights);

/* For the calling thread alone, which also gives up its other capabilities. After a failure the
 * thread must open no file. */
PV_MUST_CHECK bool pv_rights_assume(const struct pv_rights *rights);

void pv_rights_release(struct pv_rights *rights);
