/* What is kept of one CRuby process and its threads, for the files that fill in its parts. */
#pragma once

#include "runtime/ruby/jit.h"
#include "runtime/ruby/reader.h"
#include "runtime/ruby/sites.h"

struct pv_ruby {
    struct pv_runtime runtime;
    struct pv_ruby_reader reader;
    struct pv_ruby_sites sites;
    struct pv_ruby_jit jit;
    uint32_t tid_offset;            /* in libc's thread descriptor, if that says; else 0 */
    struct pv_map threads_by_tid;   /* as they were last listed */
    struct pv_prefetch_set listing; /* of that list */
    PV_ARRAY(pv_address) named;     /* the frames whose names the last walk has read, leaf first */
};

struct pv_ruby_thread {
    struct pv_runtime_thread base;
    const struct pv_thread *os_thread;
    struct pv_ruby_thread_state
        state; /* as it was last read; all zeros if it runs no Ruby thread */
    struct pv_prefetch_set of_state, of_frames;
};

static inline struct pv_ruby *pv_ruby_of(struct pv_runtime *runtime)
{
    return (struct pv_ruby *)runtime;
}

static inline struct pv_ruby_thread *pv_ruby_thread_of(const struct pv_runtime_thread *thread)
{
    return (struct pv_ruby_thread *)thread;
}

extern const struct pv_runtime_walker pv_ruby_walker; /* in walk.c */
extern const struct pv_runtime_prober pv_ruby_prober; /* in bpf/prober.c */
