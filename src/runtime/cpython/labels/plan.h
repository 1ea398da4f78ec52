/* What a search for labels (search.h) is told about a process, and what it tells. Needs no libc. */
#pragma once

#include "runtime/cpython/layout/heap_layout.h"
#include "runtime/cpython/layout/layout.h"
#include "runtime/labels.h"
#include "runtime/probe.h"

/* Each is a power of two, which spares the verifier a branch at each use. */
enum {
    PV_PLAN_STEPS = 512,
    PV_PLAN_NAME_WORDS = 256,
    PV_PLAN_ANCHORS = 32,
    PV_SEARCH_CANDIDATES = 32,
};

/* A query is a chain of steps from one object to another. compile.h has its syntax. */
enum pv_step_kind {
    PV_STEP_SUBJECT,
    PV_STEP_VARIABLE, /* of the subject, which is a frame; `size` is 1 if it is in a cell */
    PV_STEP_ATTRIBUTE,
    PV_STEP_HAS_ATTRIBUTE,
    PV_STEP_SLOT,
    PV_STEP_KEY,
    PV_STEP_KEY_PREFIX,
    PV_STEP_FREE_VARIABLE,
    PV_STEP_HAS_TYPE,
    PV_STEP_ITEM,
    PV_STEP_WORD,
    PV_STEP_TASK_WORD,
};

/* In place of a step's index. A query is named by its first step, so 0 is none. */
enum {
    PV_QUERY_FAILED,
    PV_QUERY_DONE,
    PV_FIRST_STEP,
};

struct pv_step_plan {
    __u8 kind;
    __u8 size;      /* of its name */
    __u16 argument; /* where that starts among the plan's names; or else a number */
    __u16 next, otherwise;
};

/* What a value is. Those of an anchor come first. */
enum pv_label_field {
    PV_LABEL_NAME, /* a request's method, or the whole name of work that has no path */
    PV_LABEL_PATH_PREFIX,
    PV_LABEL_PATH,
    PV_LABEL_ROUTE_PREFIX,
    PV_LABEL_ROUTE,
    PV_LABEL_TOKEN, /* these two tell a request from others, and never reach a profile */
    PV_LABEL_SECOND_TOKEN,
    PV_LABEL_FUTURE, /* that the thread works to complete; it is followed, and not reported */
    PV_ANCHOR_FIELDS,

    PV_LABEL_TRACE_ID = PV_ANCHOR_FIELDS,
    PV_LABEL_SPAN_ID,
    PV_LABEL_SPAN,
    PV_LABEL_FIRST_VARIABLE,
    PV_LABEL_FIELDS = PV_LABEL_FIRST_VARIABLE + PV_MOST_LABEL_VARIABLES,

    /* These may come many times: an awaiter's name, and then its frames from the root on. */
    PV_LABEL_AWAITER = PV_LABEL_FIELDS,
    PV_LABEL_FRAME,
};

/* An anchor is a function whose frames have variables that lead to labels. */
struct pv_anchor {
    __u64 code; /* 0 once its address has come to be other code's */
    __u16 queries[PV_ANCHOR_FIELDS];
    __u8 is_outermost; /* no awaiter of its task is in the same request */
    __u8 has_own_task; /* whose number is its token */
    __u8 padding[6];
};

enum {
    PV_TRACING_VARIABLE = PV_MOST_LABEL_VARIABLES, /* OpenTelemetry's, after the user's */
    PV_PLAN_VARIABLES,
    PV_SPAN_FIELDS = PV_LABEL_FIRST_VARIABLE - PV_LABEL_TRACE_ID,
    PV_PLAN_CALLBACKS = 3,
};

struct pv_label_plan {
    __u64 stamp; /* as in struct pv_probe_label_plan */
    struct pv_layout layout;
    struct pv_heap_layout heap;
    __u32 wants_requests, wants_awaiters;

    /* 0 until the program has imported _asyncio. */
    __u64 future_type, task_type;
    __u64 task_start;    /* the offset of the fields that a task has beyond a future's */
    __u64 current_tasks; /* the dict of them by loop, unless the layout has task.running */

    __u16 variables[PV_PLAN_VARIABLES]; /* a step with each one's name, or 0 */
    __u16 span, span_fields[PV_SPAN_FIELDS];
    __u16 callbacks[PV_PLAN_CALLBACKS]; /* of a future */
    __u16 awaiter;                      /* from one of those, the future or task that it wakes */
    __u16 generator;                    /* from an object that is awaited */

    __u64 anchor_count;
    struct pv_anchor anchors[PV_PLAN_ANCHORS];
    struct pv_step_plan steps[PV_PLAN_STEPS];
    __u64 names[PV_PLAN_NAME_WORDS]; /* each starts a word, and ends in zeros */
};

_Static_assert(sizeof(struct pv_label_plan) <= sizeof(struct pv_probe_label_plan), "it must fit");

/* A frame that may be an anchor's. */
struct pv_candidate_frame {
    __u64 address, code;
};

/* A code object's bits in a Bloom filter of the anchors. */
static inline __attribute__((always_inline)) __u64 pv_anchor_bits(__u64 code)
{
    __u64 hash = code * 0x9e3779b97f4a7c15;
    return 1ULL << (hash >> 58) | 1ULL << (hash >> 52 & 63);
}

/* A string's is the width of its code points. */
enum pv_value_kind {
    PV_VALUE_WIDEST_STRING = 4,
    PV_VALUE_NATURAL, /* the digits of an int */
    PV_VALUE_NEGATIVE,
    PV_VALUE_FLOAT,
    PV_VALUE_BYTES,
};

enum {
    PV_LABEL_VALUE_LIMIT = 512, /* bytes */
    PV_LABEL_VALUES_SIZE = 12 << 10,
};

/* Its bytes follow it, up to a whole word. A later value replaces one of the same field. */
struct pv_label_value {
    __u8 field, kind, is_cut, padding;
    __u32 size;
};

struct pv_label_frame {
    __u64 code, instruction, copy_index;
};

/* Its values follow it. */
struct pv_label_result {
    __u64 fault;  /* an address that could not be read, or 0 */
    __u64 frame;  /* of the request's anchor */
    __u32 anchor; /* 1 + the index of that, or 0 */
    __u32 seen;   /* a bit for each anchor that had a frame */
    __u16 is_incomplete;
    __u16 has_awaiters; /* its thread works for them, and their frames are all there */
    __u32 size;         /* of the values */
};
