/* The processes that are being profiled: those that were named, and perhaps their descendants. */
#pragma once

#include "resolve/resolver.h"

/* Which members get native frames. */
enum pv_native_use {
    PV_NATIVE_FOR_NONE,
    PV_NATIVE_FOR_HOSTS, /* of generated code, which have no other frames: see runtime/jit.h */
    PV_NATIVE_FOR_ALL,
};

struct pv_family {
    struct pv_resolver *resolver;
    struct pv_modules *modules;            /* shared by all */
    PV_ARRAY(struct pv_subject *) members; /* the root, then each after its parent */
    struct pv_map by_pid;                  /* NULL for a child that may not be read */
    enum pv_native_use native;
    bool adopts_orphans;
    bool lacks_child_lists;
    bool has_refusals;
    int64_t next_full_search;
};

void pv_family_init(struct pv_family *family, struct pv_resolver *resolver,
                    enum pv_native_use native);

/* The first that is added is the root. Fails as pv_subject_open() does. */
PV_MUST_CHECK struct pv_error *pv_family_add(struct pv_family *family, pid_t id);
void pv_family_add_core(struct pv_family *family, const struct pv_core *core);

/* Before the root is launched: has descendants that lose their parent become pitviper's children,
 * so that they are found however soon that happens. */
void pv_family_adopt_orphans(struct pv_family *family);

/* Calls `visit` for each member, which must poll its threads. With `grow`, new children are added
 * and visited too. Members other than the root are dropped once they have ended. */
void pv_family_visit(struct pv_family *family, bool grow,
                     void (*visit)(void *context, struct pv_subject *subject), void *context);

static inline struct pv_subject *pv_family_root(const struct pv_family *family)
{
    return family->members.items[0];
}

/* NULL if it is no member. */
static inline struct pv_subject *pv_family_find(const struct pv_family *family, pid_t pid)
{
    return pv_map_pointer(&family->by_pid, (uint64_t)pid);
}

void pv_family_release(struct pv_family *family);
