/* Works out why the kernel refuses access to a process, and what would grant it. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

/* If `error` is PV_DENIED, replaces it by one with the cause and the remedy. Else returns it. */
PV_FAILURE struct pv_error *pv_access_explain(struct pv_error *error, pid_t pid);

/* What the answer rests on. */
struct pv_access_facts {
    bool has_ptrace_capability;
    bool can_open_any_file;
    bool is_root;
    bool is_filtered;    /* seccomp refuses process_vm_readv() itself */
    bool is_hidden;      /* by the hidepid option of /proc, so the next two are not known */
    bool is_other_user;  /* the process's ids are not all ours */
    bool is_undumpable;  /* it called prctl(PR_SET_DUMPABLE, 0), or changed its ids */
    unsigned yama_scope; /* 0 without Yama */
};

PV_FAILURE struct pv_error *pv_access_error(const struct pv_access_facts *facts, pid_t pid);
