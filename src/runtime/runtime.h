/* A language runtime inside a process: detect it, walk a thread's frames, and name them.
 *
 * Each language is one folder that fills in a `pv_language`, and one row in runtime.c. The calls
 * for a thread come in the order locate, walk, confirm, describe. Only `walk` wants it still.
 * A language whose frames are native ones, of generated code, needs less: see runtime/jit.h. */
#pragma once

#include "base/cursor.h"
#include "base/loss.h"
#include "native/elf/image.h"
#include "runtime/jit.h"
#include "runtime/locals.h"
#include "runtime/probe.h"
#include "target/threads.h"

/* What a runtime makes of an OS thread. */
enum pv_attach_state {
    PV_ATTACH_OUTSIDE,    /* it has no frame of this language */
    PV_ATTACH_DETACHED,   /* it has frames, which cannot change until it attaches again */
    PV_ATTACH_ATTACHED,   /* it holds the GIL, or the like, and its frames may be changing */
    PV_ATTACH_UNKNOWN,    /* the runtime's tables kept changing, or are damaged */
    PV_ATTACH_NO_RUNTIME, /* the runtime has shut down or was unloaded */
};

enum pv_motion {
    PV_MOTION_STILL,  /* the caller holds the thread, or will check that it did not move */
    PV_MOTION_MOVING, /* it runs on meanwhile */
};

/* A frame that has yet to be named. It is compared bytewise, so it has no padding. */
struct pv_runtime_frame {
    pv_address code;
    /* Tells this code from any other that was, or will be, at its address. 0 if a walk of a moving
     * thread could not. */
    uint64_t identity;
    int32_t position;         /* within the code */
    uint32_t is_entry;        /* native code called it */
    pv_address native_anchor; /* of an entry: an address in the native frame that runs it, or 0 */
};

struct pv_runtime_stack {
    PV_ARRAY(struct pv_runtime_frame) frames; /* leaf first */
    uint64_t thread_id;                       /* the runtime's own name for the thread */
    pv_address awaited_gil; /* where memory shows such a wait, even of a thread that has woken */
    bool is_attached;
    bool anchors_are_odd; /* they can be right only where stacks are switched */
    bool wants_anchors;   /* the caller's request, as they may cost more reading */
};

/* Past this depth, the leaf end of a stack is kept. */
#define PV_RUNTIME_DEPTH_LIMIT 65536

/* The strings are the runtime's, and last until its next walk. */
struct pv_source_place {
    const char *function, *file;
    int32_t line, first_line;
};

/* How a runtime shows in a native stack. It refers only to static data. */
struct pv_interpreter_code {
    pv_address code;          /* some address in the code of the file that holds the runtime */
    struct pv_segment extent; /* of all that is loaded of that file */
    const char *evaluator;    /* the function that runs frames */
    bool leaves_anchors;      /* if not, every frame is an entry, with a call of that function */
    bool (*switches_stacks)(const char *library); /* beneath it; takes a file's base name */
    bool (*is_plumbing)(const char *function);
};

struct pv_runtime {
    const struct pv_language *language;
    char *title;               /* such as "Python v3.12.1" */
    const char *layout_source; /* static; completes "its layout is from ..." */
    struct pv_interpreter_code interpreter_code;
};

/* What a runtime remembers of one OS thread. */
struct pv_runtime_thread;

struct pv_runtime_tasks; /* see runtime/tasks.h */

struct pv_language {
    /* Fails with PV_ABSENT if the runtime is not there or not yet running. `threads` must outlive
     * the runtime. */
    struct pv_error *(*detect)(struct pv_threads *threads, const struct pv_images *images,
                               struct pv_runtime **runtime);
    void (*free)(struct pv_runtime *runtime);

    struct pv_runtime_thread *(*new_thread)(const struct pv_thread *thread);
    void (*free_thread)(struct pv_runtime_thread *thread);

    /* Empties `stack`, and sets its other members. */
    enum pv_attach_state (*locate)(struct pv_runtime *runtime, struct pv_runtime_thread *thread,
                                   struct pv_runtime_stack *stack);

    /* Fills `stack`, or says why not. With PV_LOSS_TRUNCATED the frames are still good. */
    enum pv_loss (*walk)(struct pv_runtime *runtime, struct pv_runtime_thread *thread,
                         enum pv_motion motion, struct pv_runtime_stack *stack);

    /* Checks, once the thread runs again, that the walk did not rely on stale knowledge of code.
     * If it did, the next walk will not. */
    bool (*confirm)(struct pv_runtime *runtime, const struct pv_runtime_stack *stack);

    /* False if the frame's code is no longer known. */
    bool (*describe)(struct pv_runtime *runtime, const struct pv_runtime_frame *frame,
                     struct pv_source_place *place);

    /* The end of a source file's path that identifies it to a programmer. */
    const char *(*shorten)(struct pv_runtime *runtime, const char *file);

    /* Appends the name that the program gave to a located thread, if it has one. */
    bool (*name_thread)(struct pv_runtime *runtime, struct pv_runtime_thread *thread,
                        struct pv_text *name);

    /* The GIL that a thread wants if it sleeps on this futex, or 0. There may be several. */
    pv_address (*gil_behind)(struct pv_runtime *runtime, pv_address futex);

    /* The GIL that a located thread holds if it is attached. */
    pv_address (*gil_of)(struct pv_runtime *runtime, const struct pv_runtime_thread *thread);

    /* Fills `locals` for the frames of the walk that was just made. Unless the thread `is_still`
     * from before that walk until after this call, they have names but no values. */
    void (*read_locals)(struct pv_runtime *runtime, bool is_still,
                        struct pv_runtime_locals *locals);

    /* Has all later walks, and the probe, look for garbage collections. */
    void (*watch_collector)(struct pv_runtime *runtime);

    /* Whether a thread was collecting garbage when it gave `stack`, and how many frames at the leaf
     * end then ran inside the collection. */
    bool (*find_collection)(struct pv_runtime *runtime, const struct pv_runtime_thread *thread,
                            const struct pv_runtime_stack *stack, size_t *inside);

    /* Has the next `read_tasks` count the task of the walk that was just made as running. */
    void (*note_running)(struct pv_runtime *runtime);

    /* Fills `tasks` while the process runs on. Each is true of some moment, and `describe` knows
     * its frames until the next call. */
    void (*read_tasks)(struct pv_runtime *runtime, struct pv_runtime_tasks *tasks);

    /* The rest serve the runtime's probe, which does in the kernel what locate, walk and confirm do
     * here. This one says what the probe must know. It may forget earlier notes, and so change the
     * plan, so it is to be called regularly but only when no record is waiting. */
    void (*plan)(struct pv_runtime *runtime, struct pv_probe_plan *plan);

    /* Takes a PV_PROBE_NOTE, after its head. */
    void (*take_note)(struct pv_runtime *runtime, struct pv_cursor note);

    /* Fills `stack` from what the probe saw, and locates the thread. */
    void (*interpret)(struct pv_runtime *runtime, struct pv_runtime_thread *thread,
                      const struct pv_probe_stack *seen, struct pv_runtime_stack *stack);
};

/* Tries each language. Fails with PV_ABSENT if none is running in the process. Whatever the
 * outcome, it fills in a `host` that is all zeros if there is one. Either may be NULL, and is then
 * not looked for. */
PV_MUST_CHECK struct pv_error *pv_runtime_detect(struct pv_threads *threads,
                                                 struct pv_runtime **runtime,
                                                 struct pv_jit_host *host);
