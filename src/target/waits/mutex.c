#include "target/waits/mutex.h"

#include <linux/futex.h>

#include "target/memory/memory.h"

enum {
    CONTENDED = 2,
    ID_LIMIT = 1 << 22, /* PID_MAX_LIMIT */
    /* Parts of the kind. */
    TYPE_MASK = 3,
    RECURSIVE = 1,
    IS_ROBUST = 16,
    INHERITS_PRIORITY = 32,
    IS_SHARED = 128,
    ELISION_MASK = 256 | 512,
    KIND_MASK = TYPE_MASK | IS_ROBUST | INHERITS_PRIORITY | IS_SHARED | ELISION_MASK,
};

/* Static initialisers make this a part of the ABI. */
struct mutex {
    uint32_t futex, depth, owner, users, kind, spins;
    pv_address previous, next; /* among its owner's robust mutexes */
};

/* Other locks have the same values in their futex, so every field has to fit. */
static bool is_locked_mutex(const struct mutex *mutex, uint32_t expected)
{
    if (!mutex->owner || mutex->owner > ID_LIMIT || !mutex->users || mutex->users > ID_LIMIT ||
        (mutex->kind & ~(uint32_t)KIND_MASK))
        return false;
    if (mutex->kind & (IS_ROBUST | INHERITS_PRIORITY))
        return (mutex->futex & FUTEX_TID_MASK) == mutex->owner;
    return mutex->futex == CONTENDED && expected == CONTENDED && !mutex->previous && !mutex->next &&
           (mutex->depth != 0) == ((mutex->kind & TYPE_MASK) == RECURSIVE);
}

bool pv_mutex_read(struct pv_process *process, const struct pv_request *futex, pv_inner_tid *owner)
{
    struct mutex mutex;
    if (futex->address % sizeof(pv_address) || !PV_MEMORY_GET(process, futex->address, &mutex) ||
        !is_locked_mutex(&mutex, futex->expected))
        return false;
    owner->value = mutex.kind & IS_SHARED ? 0 : (int32_t)mutex.owner;
    return true;
}
