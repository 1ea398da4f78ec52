/* Explains why the kernel will not run the eBPF engine: capabilities, seccomp, lockdown,
 * perf_event_paranoid, missing BTF or its version.
 *
 * Each error has a remedy. Its message and remedy are clauses without a full stop, short enough to
 * share one line as "MESSAGE; REMEDY". */
#pragma once

#include "base/error.h"
#include "host/kernel.h"

/* To be called before anything is loaded. Fails on a kernel that the engine could freeze, and on
 * one without BTF. */
PV_MUST_CHECK struct pv_error *pv_bpf_check_host(void);

enum pv_bpf_step {
    PV_BPF_STEP_LOAD,       /* creating maps or loading programs, with no verifier log */
    PV_BPF_STEP_VERIFY,     /* loading, when the verifier wrote a log */
    PV_BPF_STEP_PERF_EVENT, /* perf_event_open() */
    PV_BPF_STEP_ATTACH,     /* attaching a program to its event */
};

/* Why `step` failed with the positive `errno_value`. */
PV_FAILURE struct pv_error *pv_bpf_explain(enum pv_bpf_step step, int errno_value);

/* The inputs of the diagnosis, apart from it so that tests can give any combination. */
struct pv_bpf_facts {
    struct pv_kernel_version kernel;
    bool has_btf;
    bool is_root;
    bool in_user_namespace;
    bool has_bpf_capability, has_perfmon_capability, has_admin_capability;
    bool is_bpf_filtered, is_perf_filtered; /* by seccomp */
    bool is_locked_down;                    /* in confidentiality mode */
    bool is_memlock_limited;
    int perf_event_paranoid;
};

PV_MUST_CHECK struct pv_error *pv_bpf_host_error(const struct pv_bpf_facts *facts);
PV_FAILURE struct pv_error *pv_bpf_step_error(const struct pv_bpf_facts *facts,
                                              enum pv_bpf_step step, int errno_value);
