/* Marks the samples of a thread that holds the GIL while another waits for it, with
 * PV_SAMPLE_BLOCKS_OTHERS.
 *
 * The waiters may come later in the tick, so samples are kept until that has ended. The eBPF source
 * can also deliver a sample one tick late, so the waits of the tick before are remembered. */
#pragma once

#include "resolve/stack/backlog.h"

/* All zeros is empty. */
struct pv_gil_holders {
    PV_ARRAY(struct pv_waiting_sample) samples;
    struct pv_map waits, earlier_waits; /* sets of keys */
};

/* Tells a GIL from those of other processes, which may be at the same address. */
uint64_t pv_gil_holders_key(pid_t pid, pv_address gil);

void pv_gil_holders_note_wait(struct pv_gil_holders *holders, uint64_t gil);

/* As pv_backlog_add(), to which all samples go on in order. */
void pv_gil_holders_add(struct pv_gil_holders *holders, const struct pv_waiting_sample *waiting);

/* For a sample that is kept elsewhere: just before the end of the tick that delivered it. */
void pv_gil_holders_mark(const struct pv_gil_holders *holders, int64_t time,
                         struct pv_waiting_sample *waiting);

/* `time` is the tick's, as samples have it. */
void pv_gil_holders_end_tick(struct pv_gil_holders *holders, int64_t time,
                             struct pv_backlog *backlog);

void pv_gil_holders_release(struct pv_gil_holders *holders);
