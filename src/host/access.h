/* Explains why a process may not be read: another user's ids, Yama, seccomp, hidepid or a missing
 * capability. The kernel says only EPERM or EACCES for them all. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

/* Takes ownership of `error`. A PV_DENIED is replaced by one with the cause and the remedy, and any
 * other is returned as it is. */
PV_FAILURE struct pv_error *pv_access_explain(struct pv_error *error, pid_t pid);

/* The inputs of the diagnosis, apart from it so that tests can give any combination. */
struct pv_access_facts {
    bool has_ptrace_capability;
    bool can_open_any_file;
    bool is_root;
    bool is_hidden;      /* by the hidepid option of /proc, so the next two are not known */
    bool is_other_user;  /* the process's ids are not all ours */
    bool is_undumpable;  /* it called prctl(PR_SET_DUMPABLE, 0), or changed its ids */
    unsigned yama_scope; /* 0 without Yama */
};

PV_FAILURE struct pv_error *pv_access_error(const struct pv_access_facts *facts, pid_t pid);
