/* The probe of each runtime that has one. A new one is an id in probe.h, and a case here.
 *
 * Each is a global function with maps of its own, which the verifier checks apart from the rest.
 * It is not a program reached by a tail call: on aarch64 before Linux 6.0, a program that calls
 * functions may not make one. */
#pragma once

#include "runtime/cpython/bpf/probe.bpf.h"
#include "runtime/ruby/bpf/probe.bpf.h"

/* Fills the record that pv_probe_begin() has started. */
PV_BPF_INLINE void pv_probe_run(enum pv_probe_id id, const struct pv_probe_plan *plan,
                                const struct pv_probe_thread *thread)
{
    switch (id) {
    case PV_PROBE_CPYTHON:
        pv_cpython_probe(plan, thread);
        break;
    case PV_PROBE_RUBY:
        pv_ruby_probe(plan, thread);
        break;
    }
}

/* Straight after that, sends the thread's labels if it has any. False if the ring buffer is full.
 */
PV_BPF_INLINE bool pv_probe_label(enum pv_probe_id id, const struct pv_probe_label_plan *plan,
                                  bool *is_urgent)
{
    return id != PV_PROBE_CPYTHON || pv_cpython_label(plan, is_urgent);
}
