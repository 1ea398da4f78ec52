/* Names for machine code that a process generates, and the part of a runtime that compiles it.
 *
 * Such a runtime's frames lie on the native stack, and its `hook` names them. Other generated code
 * is named from the process's perf map or jitdump file, as that is written. */
#pragma once

#include "native/unwind/unwind.h"
#include "runtime/runtimes.h"

struct pv_jit_name {
    enum pv_language language;
    const char *function, *file, *short_file; /* never NULL */
    int32_t line, first_line;                 /* 0 if they are not known */
    bool is_hidden; /* it stands for a frame that an interpreter gives itself */
};

struct pv_runtime_compiler {
    /* Names a place that its `hook` has found in the last walk. The strings last until the next
     * call. False if the code is no longer known. */
    bool (*describe)(struct pv_runtime *runtime, const struct pv_code_place *place,
                     struct pv_jit_name *name);

    /* Appends the name that the program gave to a thread, if it has one. May be NULL. */
    bool (*name_thread)(struct pv_runtime *runtime, const struct pv_thread *thread,
                        struct pv_text *name);

    /* Of a runtime that has no `hook`: completes "process N (TITLE) ", and says what to do. */
    const char *lack, *remedy;

    /* Its map is of one moment, and so has the names of discarded code for what took its place. */
    bool has_stale_map;
};

/* Bounds the memory and time that several processes' names take together. All zeros is the start.
 */
struct pv_jit_budget {
    size_t ranges;
    int64_t paid_until;
};

/* The names of one process's generated code. After an exec, make a new one. */
struct pv_jit;

/* Reads nothing yet. The arguments must outlive it, and more runtimes may be found later. */
struct pv_jit *pv_jit_new(struct pv_address_space *space, const struct pv_runtimes *runtimes);
void pv_jit_free(struct pv_jit *jit);
PV_DEFINE_AUTO_PTR(pv_jit)

/* Before anything is read. The budget must outlive it. */
void pv_jit_share_budget(struct pv_jit *jit, struct pv_jit_budget *budget);

/* Looks for the files now and then, and reads what is new in them. Call it before the lookups for
 * a stack. */
void pv_jit_update(struct pv_jit *jit);

/* A name that has yet to be read. It holds until the next update. */
struct pv_jit_entry {
    uint64_t identity; /* tells it from every other, in any process */
    const struct pv_jit_index *index;
    pv_address address;
};

bool pv_jit_find(const struct pv_jit *jit, const struct pv_native_frame *frame,
                 struct pv_jit_entry *entry);

/* The strings last until the next call. False if the file has just been rewritten. */
bool pv_jit_describe(struct pv_jit *jit, const struct pv_jit_entry *entry,
                     struct pv_jit_name *name);

/* What keeps a compiler's frames from being named, with the remedy; or NULL. */
PV_MUST_CHECK struct pv_error *pv_jit_lack(const struct pv_jit *jit);
