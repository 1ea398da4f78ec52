/* Makes one process's plan, as it learns what the program runs and has imported.
 *
 * A function becomes an anchor when a stack first shows it. So a search in the kernel may have run
 * by a plan that lacked one, which a `pv_sighting` of its frames reveals. */
#pragma once

#include "runtime/cpython/frames/code.h"
#include "runtime/cpython/labels/compile.h"
#include "runtime/cpython/labels/frameworks.h"

struct pv_planner {
    const struct pv_python *python;
    struct pv_heap *heap; /* it may be begun anew by any call */
    const struct pv_wanted_labels *options;
    struct pv_map *noted;
    struct pv_compiler compiler;

    uint64_t anchor_filter; /* the sum of pv_anchor_bits() */
    struct {
        const struct pv_framework *framework;
        uint64_t identity;
    } anchors[PV_PLAN_ANCHORS];
    struct pv_map rows; /* by a code's identity: 1 + the index of its framework, or 0 */
    bool refuses_paths; /* a router is of an unknown release */

    int64_t next_search; /* for imports */
    uint64_t module_count;
    bool are_modules_settled, has_found_tracing;
};

/* The first four members must be set. */
void pv_planner_begin(struct pv_planner *planner, struct pv_label_plan *plan);
void pv_planner_release(struct pv_planner *planner);

/* Now and then, looks for asyncio and OpenTelemetry. */
void pv_planner_update(struct pv_planner *planner);

/* The anchors among some frames, as bits. All zeros is none. */
struct pv_sighting {
    uint32_t present, needed;
    bool stack_has_request; /* the caller clears it between stacks */
    bool lacks_room;
    bool has_unknown_code; /* which could be any anchor's */
};

/* Takes a stack's frames from the root on. Returns whether this one is an anchor's. */
bool pv_planner_see(struct pv_planner *planner, struct pv_codes *codes,
                    const struct pv_runtime_frame *frame, struct pv_sighting *sighting);

/* Makes anchors of the functions that can be found by name, in modules that are imported already.
 */
void pv_planner_see_globals(struct pv_planner *planner, struct pv_codes *codes);

/* Whether a search that has `seen` these anchors knew all that it had to. */
bool pv_planner_approve(struct pv_planner *planner, const struct pv_sighting *sighting,
                        uint32_t seen);

/* Logs a note, unless the same was logged of another process. */
void pv_planner_note(const struct pv_planner *planner, const char *text);
