/* Knows where each Python thread was last seen, and which libraries each call site enters. A call
 * site is one instruction of one Python function.
 *
 * A thread's native frames come only now and then (source/unwind_schedule.h). Without them, it is
 * taken to be in the libraries that its call site has been seen to enter, unless it sleeps at a
 * place whose frames are known. */
#pragma once

#include "resolve/stack/unresolved.h"
#include "source/capture.h"

/* Between a Python frame and the leaf. Real calls pass through up to five. */
#define PV_POSITION_LIBRARIES 8
#define PV_POSITION_FUNCTIONS 4

/* What a thread's native frames say. All zeros is nothing. */
struct pv_native_position {
    bool is_exact;                             /* it is in `libraries` and no others */
    uint64_t libraries[PV_POSITION_LIBRARIES]; /* their modules' ids, then zeros */
    uint64_t functions[PV_POSITION_FUNCTIONS]; /* the innermost in those: their keys, then zeros */
};

/* A thread's latest capture. All zeros is one that was lost, or never made. */
struct pv_position {
    uint64_t site;      /* as pv_capture_site() gives it */
    uint64_t call_path; /* a hash of the call sites of all its Python frames; 0 unless native frames
                       are shown */
    pv_stack_id stack;  /* 0 while it waits for names */
    bool is_outside, is_attached, is_asleep;
    bool has_moved; /* as the capture says */
    struct pv_native_position native;
};

struct pv_known_call {
    uint64_t key; /* in `by_call_path` */
    struct pv_pending_stack stack;
    bool is_used; /* a sample has been charged to it, or a thread sleeps in it */
};

/* All zeros is empty. */
struct pv_callers {
    struct pv_map called; /* the set of sites that were unwound, alone and with each library */
    struct pv_map by_call_path; /* with a library: 1 + an index of `calls` */
    PV_ARRAY(struct pv_known_call) calls;
    struct pv_map by_wait_place; /* 1 + an index of `waits` */
    PV_ARRAY(struct pv_native_position) waits;
};

/* Renews the thread's position from a capture that has a stack, which was resolved as given. */
void pv_callers_see(struct pv_callers *callers, const struct pv_capture *capture,
                    struct pv_pending_stack resolved, struct pv_position *position);

bool pv_position_is_in(const struct pv_position *position, uint64_t library);
bool pv_position_runs(const struct pv_position *position, uint64_t function);

/* Stands for the frame's function. 0 if it is not known where that starts. */
uint64_t pv_function_key(const struct pv_native_frame *frame);

bool pv_callers_know(const struct pv_callers *callers, uint64_t site);
bool pv_callers_have_seen(const struct pv_callers *callers, uint64_t site, uint64_t library);

/* The latest stack with native frames that led along `call_path` into the library, or NULL. */
const struct pv_pending_stack *pv_callers_use_call(struct pv_callers *callers, uint64_t call_path,
                                                   uint64_t library);

/* Keeps only the calls that were used, with the stacks that `convert` makes of theirs. */
void pv_callers_keep_used(struct pv_callers *callers,
                          pv_stack_id (*convert)(void *context, struct pv_pending_stack stack),
                          void *context);

void pv_callers_release(struct pv_callers *callers);
