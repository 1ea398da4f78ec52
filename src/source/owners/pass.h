/* One pass over the blocked threads, and what is remembered of each thread from one to the next. */
#pragma once

#include "base/hash.h"
#include "host/holders/open_files.h"
#include "runtime/owners.h"
#include "source/source.h"
#include "target/waits/request.h"
#include "target/waits/sleep.h"

/* All zeros is unknown. */
struct pv_wait_owner {
    pid_t pid;
    struct pv_target *target; /* these two are set together, for one pass */
    struct pv_thread *thread;
    struct pv_runtime_frame taken_at;
    uint64_t serial; /* of the inspection in which it had the thing; 0 if any will do */
    bool has_ended;
};

#define PV_NO_SERIAL UINT64_MAX

/* A reading of a thread's stack, and of what it has. See inspection.h. */
struct pv_inspection {
    struct pv_runtime_stack stack;
    pv_address held_gil;
    struct pv_holdings holdings; /* with keys as pv_pass_key() gives them */
    struct pv_sleep sleep;
    bool is_read, is_asleep, has_holdings;
    uint64_t pass, serial;
};

enum pv_wait_class {
    PV_WAIT_UNREAD,
    PV_WAIT_IN_RUNTIME,
    PV_WAIT_FOR_GIL,
    PV_WAIT_FOR_MUTEX,
    PV_WAIT_FOR_FILE_LOCK,
    PV_WAIT_FOR_PIPE,
    PV_WAIT_FOR_CHILD,
};

/* It holds until the thread is captured again. */
struct pv_thread_wait {
    enum pv_wait_class class;
    const char *what;
    struct pv_request request;
    struct pv_sleep sleep;
    struct pv_runtime *runtime;
    struct pv_runtime_wait in_runtime;
    pv_address gil;
    uint64_t key; /* the same for all that wait for the thing; 0 unless it is in memory */

    /* What saves asking again: an owner that is asleep, a child, or a search that failed. */
    pid_t known_owner;
    uint64_t known_serial;
    int64_t began, next_search;
};

struct pv_thread_waits {
    struct pv_inspection inspection;
    struct pv_thread_wait wait;
    struct pv_text object;              /* of the wait */
    pid_t named_pid;                    /* the last process that it waited for, */
    char pid_name[PV_THREAD_NAME_SIZE]; /* and its name */
};

struct pv_waiter {
    struct pv_target *target;
    struct pv_thread *thread;
    struct pv_thread_waits *state;
    struct pv_wait_owner owner;
    bool is_deadlocked;
};

/* Who has one thing, by the holdings of all threads. */
struct pv_claim {
    struct pv_wait_owner owner;
    bool is_contested;
};

struct pv_pass {
    const struct pv_map *targets; /* by pid */
    bool is_dump, is_thorough;
    bool wants_holdings; /* of each thread that it inspects */
    uint64_t number, last_serial;
    int64_t time;
    int64_t patience_end; /* until which a thorough one waits for threads to settle */
    size_t budget;

    PV_ARRAY(struct pv_waiter) waiters;
    PV_ARRAY(struct pv_claim) claims;
    struct pv_map claim_indexes; /* by key; 1 + the index */
    struct pv_map listed;        /* by target id: whether its threads' claims are all in */
    PV_ARRAY(struct pv_wait_owner) owners;
    struct pv_map owner_indexes; /* by key; 1 + the index */

    /* These outlast it. */
    struct pv_map semaphores;
    struct pv_open_files files;
    int64_t files_read_at, files_due;
};

/* False if the pass cannot afford so many readings. */
static inline bool pv_pass_spend(struct pv_pass *pass, size_t cost)
{
    if (pass->is_thorough)
        return true;
    if (cost > pass->budget)
        return false;
    pass->budget -= cost;
    return true;
}

/* Makes it on first use. */
struct pv_thread_waits *pv_pass_state(struct pv_target *target, struct pv_thread *thread);

/* Tells a thing in memory from all others in all targets; 0 if that fails. */
uint64_t pv_pass_key(struct pv_pass *pass, struct pv_target *target, pv_address address,
                     bool is_shared);

/* The same for one of the things behind that. */
static inline uint64_t pv_pass_item_key(uint64_t key, uint64_t item)
{
    return key && item ? pv_hash_pair(key, item) : key;
}

/* Takes the next target that has not ended. `*position` starts at 0. */
struct pv_target *pv_pass_next_target(const struct pv_pass *pass, size_t *position);

static inline struct pv_wait_owner pv_owner_thread(struct pv_target *target,
                                                   struct pv_thread *thread)
{
    return thread ? (struct pv_wait_owner){target->process->pid, target, .thread = thread}
                  : (struct pv_wait_owner){0};
}

void pv_pass_release(struct pv_pass *pass);
