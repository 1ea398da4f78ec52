/* The thread states of all interpreters in a process, each with the OS thread that it claims.
 *
 * The lists are read while the target changes them, so a reading is checked and repeated. They are
 * read again only if a state was added, which always shows at the head of a list. */
#pragma once

#include "runtime/cpython/detect/interpreter.h"
#include "runtime/cpython/layout/decode.h"
#include "target/memory/snapshot.h"
#include "target/threads.h"

struct pv_listed_state {
    struct pv_python_state state; /* as it was when the list was read */
    pv_inner_tid tid;             /* that libc now has in its pthread_t, which may be reused */
    bool in_subinterpreter;
    bool is_newest; /* of its interpreter */
};

struct pv_states {
    struct pv_python *python;
    const struct pv_threads *threads;
    PV_ARRAY(struct pv_listed_state) list; /* newest interpreter first, and newest state first */
    pv_address newest_interpreter;
    size_t interpreter_count;
    /* Some state may be waiting for its thread: one that starts a thread makes its state, and the
     * new thread then writes its own id there. */
    bool has_unclaimed;
    bool is_whole;
    uint64_t heads; /* a hash of what stood at the heads */
    pv_address last_state;
    struct pv_prefetch_set heads_prefetch, list_prefetch;
    struct pv_snapshot snapshot;
};

/* False if the lists could not be read whole. With `even_if_same`, they are read in any case. */
bool pv_states_refresh(struct pv_states *states, bool even_if_same);
void pv_states_release(struct pv_states *states);

/* Whether any of an interpreter's states has a frame that runs a code object. */
bool pv_states_have_frames(const struct pv_python *python, pv_address interpreter);

/* Reads one state, with its top frame in `frame` on every version. */
bool pv_state_read(struct pv_snapshot *snapshot, const struct pv_layout *layout, pv_address address,
                   struct pv_python_state *state);

/* Whether two readings of one address are of the same state. */
static inline bool pv_state_is_same(const struct pv_python_state *a,
                                    const struct pv_python_state *b)
{
    return a->interpreter == b->interpreter && a->pthread == b->pthread && a->id == b->id;
}
