/* The parts of an interpreter: a runtime whose frames lie apart from the native stack.
 *
 * A source reads a thread's stack in one of three ways. With the `walker`, from outside: locate,
 * walk, confirm. With the `prober`, in the kernel. Or the runtime reports it: see self_sampler.h.
 * Whichever it is, the resolver names the frames through `pv_runtime_frames`. */
#pragma once

#include "base/cursor.h"
#include "base/loss.h"
#include "runtime/probe.h"
#include "runtime/runtime.h"

/* What a runtime remembers of one OS thread. Each kind puts this at the start of its own. */
struct pv_runtime_thread {
    struct pv_runtime *runtime;
};

/* A frame that has yet to be named. It is compared bytewise, so it has no padding. */
struct pv_runtime_frame {
    pv_address code;
    /* Tells this code from any other that was, or will be, at its address. 0 if a walk of a moving
     * thread could not. */
    uint64_t identity;
    int32_t position;  /* within the code */
    uint32_t is_entry; /* native code called it */
    /* Of an entry: an address in the native frame that runs it. Of any other: the start of the
     * native function that it stands for. 0 if there is none, or it is not known. */
    pv_address native_anchor;
};

struct pv_runtime_stack {
    PV_ARRAY(struct pv_runtime_frame) frames; /* leaf first */
    struct pv_runtime_thread *thread;         /* which says whose frames they are; may be NULL */
    uint64_t thread_id;                       /* the runtime's own number for the thread */
    /* Changes whenever an event loop starts or ends a callback on this thread, and perhaps at other
     * times. 0 if that is not known, or has never happened. */
    uint64_t turn;
    pv_address awaited_gil; /* where memory shows such a wait, even of a thread that has woken */
    bool is_attached;       /* it holds the GIL, or the like */
    bool has_frames;        /* as `locate` saw it */
    bool anchors_are_odd;   /* they can be right only where stacks are switched */
    bool wants_anchors;     /* the caller's request, as they may cost more reading */
};

/* Past this depth, the leaf end of a stack is kept. */
#define PV_RUNTIME_DEPTH_LIMIT 65536

/* Makes it the stack of a thread that is in no runtime. */
static inline void pv_runtime_stack_clear(struct pv_runtime_stack *stack)
{
    stack->frames.count = 0;
    *stack = (struct pv_runtime_stack){.frames = stack->frames};
}

/* The strings are the runtime's, and last until its next walk. */
struct pv_source_place {
    const char *function, *file;
    int32_t line, first_line;
};

/* Names frames and threads. Every interpreter has this part. */
struct pv_runtime_frames {
    /* The caller sets its `runtime`. */
    struct pv_runtime_thread *(*new_thread)(const struct pv_thread *thread);
    void (*free_thread)(struct pv_runtime_thread *thread);

    /* False if the frame's code is no longer known. */
    bool (*describe)(struct pv_runtime *runtime, const struct pv_runtime_frame *frame,
                     struct pv_source_place *place);

    /* The end of a source file's path that identifies it to a programmer. */
    const char *(*shorten)(struct pv_runtime *runtime, const char *file);

    /* Appends the name that the program gave to a thread that has been read, if it has one. */
    bool (*name_thread)(struct pv_runtime_thread *thread, struct pv_text *name);

    /* Whether the frame's function calls fork() somewhere. May be NULL. */
    bool (*forks)(struct pv_runtime *runtime, const struct pv_runtime_frame *frame);
};

/* How an OS thread stands to an interpreter. */
enum pv_attach_state {
    PV_ATTACH_OUTSIDE,    /* it has no frames there */
    PV_ATTACH_DETACHED,   /* it has frames, which cannot change until it attaches again */
    PV_ATTACH_ATTACHED,   /* it holds the GIL, or the like, and its frames may be changing */
    PV_ATTACH_UNKNOWN,    /* the runtime's tables kept changing, or are damaged */
    PV_ATTACH_NO_RUNTIME, /* the runtime has shut down or was unloaded */
};

enum pv_motion {
    PV_MOTION_STILL,  /* the caller holds the thread, or will check that it did not move */
    PV_MOTION_MOVING, /* it runs on meanwhile */
};

/* Reads a stack from outside. Only `walk` wants the thread still. */
struct pv_runtime_walker {
    /* Finds the thread's state. Given a cleared stack, it sets all but the frames. */
    enum pv_attach_state (*locate)(struct pv_runtime_thread *thread,
                                   struct pv_runtime_stack *stack);

    /* Adds the frames, or says why not. With PV_LOSS_TRUNCATED they are still good. */
    enum pv_loss (*walk)(struct pv_runtime_thread *thread, enum pv_motion motion,
                         struct pv_runtime_stack *stack);

    /* Checks, once the thread runs again, that the walk did not rely on stale knowledge of code.
     * If it did, the next walk will not. */
    bool (*confirm)(struct pv_runtime *runtime, const struct pv_runtime_stack *stack);
};

/* The user-space half of a probe: a BPF function that does in the kernel what a walker does here.
 * See probe.h. */
struct pv_runtime_prober {
    enum pv_probe_id probe;

    /* Says what the probe must know. It may forget earlier notes, and so change the plan, so it is
     * to be called regularly but only when no record is waiting. */
    void (*plan)(struct pv_runtime *runtime, struct pv_probe_plan *plan);

    /* Takes a PV_PROBE_NOTE, after its head. */
    void (*take_note)(struct pv_runtime *runtime, struct pv_cursor note);

    /* Fills a cleared stack from what the probe saw, which has `seen->count` frames. */
    void (*interpret)(struct pv_runtime_thread *thread, const struct pv_probe_stack *seen,
                      const struct pv_probe_frame *frames, struct pv_runtime_stack *stack);
};

/* A global lock. A runtime may have one for each of its interpreters. */
struct pv_runtime_gil {
    /* The lock that a thread which was just read wants if it sleeps on this futex, or 0. */
    pv_address (*behind_futex)(const struct pv_runtime_thread *thread, pv_address futex);

    /* The lock that a thread holds, if it was attached when it was last read. */
    pv_address (*held_by)(const struct pv_runtime_thread *thread);

    /* A waiter may be made the holder while it still sleeps. */
    bool is_handed_over;
};

/* A garbage collector that runs on the program's own threads. */
struct pv_runtime_collector {
    /* Has all later walks, and the probe, look for collections. */
    void (*watch)(struct pv_runtime *runtime);

    /* Just after `stack` was read: whether its thread was collecting, and how many frames at the
     * leaf end then ran inside the collection. */
    bool (*find)(const struct pv_runtime_stack *stack, size_t *inside);
};
