/* A language runtime inside a process, such as CPython or HotSpot.
 *
 * Every runtime has a small core, by which it is detected, and any of several optional parts. Code
 * outside this folder asks whether a runtime has a part, and never which runtime it is. A new one
 * is a folder that fills in a `pv_runtime_kind`, and a row in runtimes.c. */
#pragma once

#include "native/elf/image.h"
#include "native/unwind/hook.h"
#include "target/threads.h"

/* What a frame's function is written in. */
enum pv_language {
    PV_LANGUAGE_NONE, /* a stub, a built-in, or of an unknown language */
    PV_LANGUAGE_PYTHON,
    PV_LANGUAGE_JAVA,
    PV_LANGUAGE_JAVASCRIPT,
    PV_LANGUAGE_RUBY,
};

/* How an interpreter's frames are placed among native ones. It refers only to static data. */
struct pv_evaluator {
    const char *function; /* the native function that runs frames */
    bool leaves_anchors;  /* if not, every frame is an entry, with a call of that function */
    bool (*switches_stacks)(const char *library); /* takes a file's base name */
    bool (*is_plumbing)(const char *function);    /* it says nothing about the program */
};

/* One runtime in one process. Each kind puts this at the start of a structure of its own. */
struct pv_runtime {
    const struct pv_runtime_kind *kind;
    char title[64];            /* such as "Python v3.12.1" */
    const char *layout_source; /* static; completes "its layout is from ..." */
    struct pv_evaluator evaluator;
    struct pv_unwind_hints hints;
    struct pv_unwind_hook hook; /* of a `compiler`, with the runtime as its context; or all zeros */

    /* The loaded file that holds it. */
    pv_address code, bias; /* as in struct pv_image */
    struct pv_segment extent;
    struct pv_segment
        generated;   /* where an interpreter keeps the code that it compiles; or empty */
    uint64_t module; /* its id, once the process has an address space; else 0 */
};

struct pv_runtime_kind {
    const char *name;
    enum pv_language language;

    /* The core. Examines an image that exports `marker`. Fails with an `is_early` error if the
     * runtime is not running yet, and with PV_UNSUPPORTED if its version cannot be read. `threads`
     * must outlive the runtime. A kind without a marker is never detected, only launched. */
    const char *marker;
    struct pv_error *(*detect)(struct pv_threads *threads, const struct pv_images *images,
                               const struct pv_image *image, struct pv_runtime **runtime);
    /* It can be linked into an executable that exports nothing. `detect` is then given that too,
     * and leaves `*runtime` NULL if it is not there. */
    bool may_be_hidden;
    /* NULL if free() will do. */
    void (*free)(struct pv_runtime *runtime);
    /* Appends folders and zip archives, each ending in a NUL, from which its frames' relative file
     * names may start. NULL if they start from the working directory alone. */
    void (*list_source_roots)(struct pv_process *process, struct pv_text *roots);

    /* The parts, each of which may be NULL. The header that describes each is named beside it. */
    const struct pv_runtime_frames *frames;             /* frames.h */
    const struct pv_runtime_walker *walker;             /* frames.h */
    const struct pv_runtime_prober *prober;             /* frames.h */
    const struct pv_runtime_gil *gil;                   /* frames.h */
    const struct pv_runtime_collector *collector;       /* frames.h */
    const struct pv_runtime_objects *objects;           /* objects.h */
    const struct pv_runtime_heap *heap;                 /* heap.h */
    const struct pv_runtime_task_reader *tasks;         /* tasks.h */
    const struct pv_runtime_labeller *labeller;         /* labeller.h */
    const struct pv_runtime_owners *owners;             /* owners.h */
    const struct pv_runtime_calls *calls;               /* calls.h */
    const struct pv_runtime_compiler *compiler;         /* jit.h */
    const struct pv_runtime_self_sampler *self_sampler; /* self_sampler.h */
};

/* Titles it "NAME vVERSION". Of `version`, which is untrusted, only the digits and dots at the
 * start are used. */
void pv_runtime_entitle(struct pv_runtime *runtime, const char *version);

/* What `detect` fails with while a runtime is starting, if it has no more to say. */
PV_FAILURE struct pv_error *pv_runtime_not_started(const struct pv_image *image, const char *name);

static inline bool pv_runtime_holds_pc(const struct pv_runtime *runtime, pv_address pc)
{
    return (pc >= runtime->extent.start && pc < runtime->extent.end) ||
           (pc >= runtime->generated.start && pc < runtime->generated.end);
}
