/* Samples who keeps the memory by which a process's pools grow.
 *
 * A watch starts on a random address just ahead of where a pool grows, sees every write to it, and
 * ends once the address has gone quiet and its register is wanted for another. The last writer is
 * then taken to have kept it. Silence is counted in the process's CPU time, so that a pause between
 * two requests is none.
 *
 * Each hit stops a thread for some microseconds, so watches live on an allowance of time. */
#pragma once

#include "source/memory/ledger.h"
#include "source/memory/watchpoints.h"

struct pv_watch {
    struct pv_observation seen; /* its address is 0 while the register is free */
    bool is_armed;
    uint64_t takings;                    /* the writes that counted */
    pid_t writer;                        /* the thread of the last hit, if that counted; or 0 */
    bool was_taken;                      /* since the last step */
    int64_t cost, whole_cost;            /* of its hits since then, and of all */
    int64_t taken_at, longest_gap;       /* in CPU time */
    double clock_at_taking, gives_up_at; /* by the ledger's clock */
};

/* All zeros is closed. */
struct pv_watches {
    struct pv_watchpoints watchpoints;
    struct pv_watch list[PV_WATCHPOINT_LIMIT];
    clockid_t cpu_clock;
    int64_t patience;     /* the silence that is asked for */
    int64_t credit;       /* what is left of the allowance */
    double speed;         /* the pages that pools have lately gained in a second, */
    double clock_at_step; /* up to this */
    int64_t stepped_at, grew_at, next_move;
    double clock_at_start; /* of the latest watch */
    double usual_takings;  /* of an address that is kept; nearer the most than the mean */
    int64_t usual_cost;    /* of a watch */
    uint64_t random;
    int64_t spent;          /* of the allowance, in all */
    uint64_t started, hits; /* in all */
};

/* Fails as pv_watchpoints_open() does. */
PV_MUST_CHECK struct pv_error *pv_watches_open(struct pv_watches *watches,
                                               struct pv_process *process, int program_fd);
void pv_watches_release(struct pv_watches *watches);

/* Whether many were set and none was hit. On x86-64 the kernel accepts them even where a hypervisor
 * ignores the debug registers. */
bool pv_watches_are_dead(const struct pv_watches *watches);

struct pv_hit {
    pv_address address;
    struct pv_words words;
    pv_taker taker;
    pid_t tid;
    int64_t time, cost; /* the second is what the BPF program took */
};

void pv_watches_take_hit(struct pv_watches *watches, const struct pv_hit *hit);

/* The thread that has taken the address at its last hit, or 0. */
pid_t pv_watches_last_writer(struct pv_watches *watches, pv_address address);

/* If that is a native worker, its work is this taker's, unless that is 0. */
void pv_watches_take_caller(struct pv_watches *watches, pv_address address, pv_taker taker,
                            int64_t cost);

/* For so much time in the CPU's instructions for copying, which some make far slower while any
 * watchpoint is on. */
void pv_watches_take_copying(struct pv_watches *watches, int64_t time);

/* After each update of the ledger, whose observations it keeps current. */
void pv_watches_step(struct pv_watches *watches, struct pv_ledger *ledger, int64_t now);

/* Ends every watch, and starts others at later steps. */
void pv_watches_end_all(struct pv_watches *watches, struct pv_ledger *ledger, int64_t now);
