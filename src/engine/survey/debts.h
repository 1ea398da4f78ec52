/* Has the remote engine read interpreters in proportion to the CPU time that they have used.
 *
 * That engine sees a thread that waits for a CPU as it sees one that has it. So it is not asked at
 * each tick: a thread is owed one sample for each period that it has used, and gets them when it is
 * next found active. What stays unpaid for long becomes samples without frames. */
#pragma once

#include "engine/engine.h"
#include "engine/survey/census.h"

struct pv_debt {
    struct pv_subject *subject;
    pid_t tid;
    uint64_t count;
    int64_t since;
    bool is_fresh; /* it has grown since the last attempt */
};

/* All zeros can be released. Once it is started, it must not be moved. */
struct pv_debts {
    struct pv_capture_sink sink;
    struct pv_engine *engine;
    PV_ARRAY(struct pv_debt) list;
    struct pv_map visited; /* subjects, in this round */
};

PV_MUST_CHECK struct pv_error *pv_debts_start(struct pv_debts *debts, struct pv_capture_sink sink);

/* A `tid` of 0 stands for threads that have ended, whose samples come at once, without frames. */
void pv_debts_add(struct pv_debts *debts, struct pv_subject *subject, pid_t tid, uint64_t count);

/* Reads each subject whose debt has grown or, with `all`, that is owed anything. */
void pv_debts_pay(struct pv_debts *debts, int64_t now, bool all);

/* Settles all that is owed to a subject that is about to be freed or, with NULL, to all. */
void pv_debts_write_off(struct pv_debts *debts, const struct pv_subject *subject);

/* Delivers `count` samples of an active thread that is not tracked, without a runtime's frames.
 * The capture's `subject` and `time` must be set; its loss, native and kernel frames are kept. */
void pv_debts_deliver_untracked(const struct pv_debts *debts, struct pv_capture capture,
                                uint64_t count);

void pv_debts_release(struct pv_debts *debts);
