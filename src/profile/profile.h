/* The profile: what was sampled, in the form that every output reads.
 *
 * Strings, frames and stacks are interned, so memory grows with what is distinct. Ids index their
 * table, count up from 0 and stay valid for the profile's life. Strings are stored as the target
 * gave them, in any encoding: whoever shows one escapes it (base/text.h). */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"
#include "base/intern.h"
#include "base/loss.h"
#include "base/map.h"

typedef uint32_t pv_string_id; /* 0 is the empty string */
typedef uint32_t pv_frame_id;
typedef uint32_t pv_stack_id; /* 0 is the stack of no frames */
typedef uint32_t pv_thread_id;
typedef uint32_t pv_process_id;

#define PV_NO_PROCESS UINT32_MAX

enum pv_mode {
    PV_MODE_CPU,  /* threads that are running or ready to run */
    PV_MODE_WALL, /* all threads */
    PV_MODE_GIL,  /* threads that hold the GIL */
    PV_MODE_COUNT,
};

extern const char *const pv_mode_names[PV_MODE_COUNT];

enum pv_frame_kind {
    PV_FRAME_PYTHON,
    PV_FRAME_NATIVE,
    PV_FRAME_KERNEL,
    PV_FRAME_MARKER, /* no code: a name in square brackets, such as [truncated] */
};

/* Compared bytewise, so it has no padding. */
struct pv_frame {
    pv_string_id name;
    pv_string_id file;       /* the source file's full name, if known */
    pv_string_id short_file; /* the same, from the top of its package */
    pv_string_id module;     /* the path of a native frame's library */
    int32_t line;            /* 0 if unknown */
    int32_t first_line;      /* where the function starts; 0 if unknown */
    uint16_t kind;           /* enum pv_frame_kind */
    uint16_t is_entry;       /* a Python frame that native code called */
};

/* A stack is its leaf frame on top of a shorter stack, whose id is lower. */
struct pv_stack {
    pv_stack_id caller;
    pv_frame_id frame;
};

/* A process that calls exec gets a new entry under the same pid. */
struct pv_profile_process {
    int32_t pid;
    pv_process_id parent; /* a lower id, or PV_NO_PROCESS */
    pv_string_id command;
    pv_string_id executable;
    pv_string_id runtime; /* such as "Python v3.12.1"; empty if it has none */
};

/* Unless the profile keeps threads apart, one entry with tid 0 stands for all of a process. */
struct pv_profile_thread {
    pv_process_id process;
    int32_t tid;
    uint64_t runtime_id; /* Python's threading.get_ident(); 0 for a native thread */
    pv_string_id name;   /* the last one seen */
    /* Only in a dump with native frames: its system call, and the file or socket of that. */
    pv_string_id blocked_in, blocked_on;
};

enum pv_sample_state {
    PV_SAMPLE_ACTIVE = 1 << 0, /* running or ready to run */
    PV_SAMPLE_HOLDS_GIL = 1 << 1,
};

struct pv_sample {
    int64_t time; /* nanoseconds since the first tick; one tick's samples share it */
    pv_thread_id thread;
    pv_stack_id stack;
    uint32_t state; /* enum pv_sample_state bits */
};

/* All samples of one thread in one stack. */
struct pv_total {
    pv_thread_id thread;
    pv_stack_id stack;
    uint64_t count;
};

/* The facts and counters of the run that made the profile. */
struct pv_run {
    pv_string_id command; /* of the profiled program */
    pv_string_id engine;
    enum pv_mode mode;
    uint32_t rate;    /* ticks a second that were asked for */
    int64_t started;  /* nanoseconds since the epoch */
    int64_t duration; /* nanoseconds */
    uint64_t ticks;   /* that took place */
    uint64_t samples;
    uint64_t losses[PV_LOSS_COUNT];
};

/* What a profile keeps. Each level adds to the one before, and costs more memory. */
enum pv_detail {
    PV_DETAIL_STACKS,   /* totals for each process */
    PV_DETAIL_THREADS,  /* totals for each thread */
    PV_DETAIL_TIMELINE, /* every sample, in order of time for each thread */
};

struct pv_profile {
    enum pv_detail detail;
    struct pv_run run;
    struct pv_intern strings;
    struct pv_intern frames;
    PV_ARRAY(struct pv_stack) stacks;
    PV_ARRAY(struct pv_profile_process) processes;
    PV_ARRAY(struct pv_profile_thread) threads;
    PV_ARRAY(struct pv_total) totals;
    PV_ARRAY(struct pv_sample) timeline;
    struct pv_map stack_ids;     /* by caller and frame */
    struct pv_map total_indexes; /* by thread and stack */
};

void pv_profile_init(struct pv_profile *profile, enum pv_detail detail);
void pv_profile_release(struct pv_profile *profile);

pv_string_id pv_profile_add_string(struct pv_profile *profile, const char *string);
pv_frame_id pv_profile_add_frame(struct pv_profile *profile, const struct pv_frame *frame);
pv_frame_id pv_profile_add_marker(struct pv_profile *profile, const char *name);
pv_stack_id pv_profile_add_stack(struct pv_profile *profile, pv_stack_id caller, pv_frame_id frame);
pv_process_id pv_profile_add_process(struct pv_profile *profile, struct pv_profile_process process);
pv_thread_id pv_profile_add_thread(struct pv_profile *profile, struct pv_profile_thread thread);
void pv_profile_add_sample(struct pv_profile *profile, const struct pv_sample *sample);

/* Strings and frames never move. */
static inline const char *pv_profile_string(const struct pv_profile *profile, pv_string_id id)
{
    return pv_intern_bytes(&profile->strings, id);
}

static inline const struct pv_frame *pv_profile_frame(const struct pv_profile *profile,
                                                      pv_frame_id id)
{
    return pv_intern_bytes(&profile->frames, id);
}
