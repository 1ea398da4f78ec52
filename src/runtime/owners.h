/* The part of a runtime that knows its locks: which one a thread waits for, and who has it. */
#pragma once

#include "base/text.h"
#include "runtime/frames.h"

/* How the owner of a thing is found. */
enum pv_evidence {
    PV_EVIDENCE_NONE,     /* such a thing has no owner */
    PV_EVIDENCE_ITSELF,   /* it is a thread, which is read as a record is */
    PV_EVIDENCE_RECORD,   /* it records its owner, which alone can give it up */
    PV_EVIDENCE_HOLDINGS, /* only the holdings of the threads tell */
    PV_EVIDENCE_SHARED,   /* both do, in any process that has the semaphore at `key` */
};

struct pv_runtime_wait {
    const char *what; /* static, such as "Lock" */
    enum pv_evidence evidence;
    pv_address key;    /* as holdings have it */
    pv_address object; /* by which the program knows it; may be 0 */
    int kind;          /* the runtime's own */
    uint64_t item;     /* tells apart the things behind one shared key; 0 for that itself */
};

/* What a thing's record says. All zeros is nothing. */
struct pv_runtime_owner {
    const struct pv_thread *thread;
    bool has_ended;   /* its owner has */
    bool is_doubtful; /* it has been passed around, so no record of it can be trusted */
};

/* A thing that a thread's frames show it to have. */
struct pv_holding {
    pv_address key;
    bool is_shared; /* as PV_EVIDENCE_SHARED */
    /* Only that its code takes or releases the thing in a way that leaves no trace. It may have it
     * then, whatever another's frames show. */
    bool is_doubt;
    struct pv_runtime_frame taken_at; /* `code` is 0 if that is not known */
    uint64_t item;                    /* as in a wait */
};

struct pv_holdings {
    PV_ARRAY(struct pv_holding) list; /* the oldest first */
    /* The last fork that the frames show has cleared the child's records of shared things. */
    bool has_cleared_records;
};

struct pv_runtime_owners {
    /* These two come straight after the walk that gave `stack`. The first is for a thread that is
     * blocked on a futex, which may be 0 if it is not known. It is false if that is none of the
     * runtime's. Where the thing has a name, that is appended. */
    bool (*find_wait)(const struct pv_runtime_stack *stack, pv_address futex, pv_address sp,
                      struct pv_runtime_wait *wait, struct pv_text *name);
    void (*list_holdings)(const struct pv_runtime_stack *stack, struct pv_holdings *holdings);

    /* With PV_EVIDENCE_SHARED, the wait may be another process's, of which this may be a fork. */
    struct pv_runtime_owner (*read_owner)(struct pv_runtime *runtime,
                                          const struct pv_runtime_wait *wait);
};
