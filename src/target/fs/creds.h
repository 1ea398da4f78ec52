/* A process's file system credentials (fsuid, fsgid, groups and DAC capabilities), and a way for
 * one of pitviper's threads to assume them, so that it opens only what the process could. */
#pragma once

#include "target/process.h"

struct pv_creds {
    uid_t uid;
    gid_t gid;
    PV_ARRAY(gid_t) groups;
    uint32_t overrides; /* CAP_DAC_* bits, if it is in our user namespace */
    bool may_change;    /* it has CAP_SETUID, so these can change without exec */
};

/* Replaces `creds` from /proc/PID/status, which works for a zombie too. On failure they are
 * unchanged. */
PV_MUST_CHECK bool pv_creds_read(const struct pv_process *process, struct pv_creds *creds);

/* The same, but fails if the process has ended or called exec. After the exec of a setuid program,
 * the credentials are not those of the program that was being profiled. */
PV_MUST_CHECK bool pv_creds_read_unless_execed(struct pv_process *process, struct pv_creds *creds);

/* Those of the user nobody, with no groups. */
struct pv_creds pv_creds_of_nobody(void);

struct pv_creds pv_creds_copy(const struct pv_creds *creds);

void pv_creds_release(struct pv_creds *creds);

/* Whether their user owns the open file, or everyone may read it. */
bool pv_creds_mode_allows(const struct pv_creds *creds, int fd);

/* A thread's own credentials, while it uses another's. Releasing this restores them. */
struct pv_creds_saved {
    bool is_open;
    struct pv_creds own;
    uint64_t capabilities;
};

/* Switches the calling thread alone to `creds`, and drops its other capabilities until `saved` is
 * released. For another user this takes CAP_SETUID and CAP_SETGID. On failure nothing has
 * changed. */
PV_MUST_CHECK bool pv_creds_override(struct pv_creds_saved *saved, const struct pv_creds *creds);
void pv_creds_saved_release(struct pv_creds_saved *saved);
