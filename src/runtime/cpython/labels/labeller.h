/* CPython's labeller: runs searches from outside, and checks and decodes those of the probe. */
#pragma once

#include "runtime/cpython/tasks/task_scan.h"
#include "runtime/labeller.h"

struct pv_labeller;

extern const struct pv_runtime_labeller pv_cpython_labeller;

/* Accepts NULL. */
void pv_labeller_free(struct pv_labeller *self);

/* As `anchor_filter` in struct pv_python_plan. */
uint64_t pv_labeller_anchor_filter(const struct pv_labeller *self);

/* Comes just before each walk of a thread that runs on, with that thread's innermost state. */
void pv_labeller_expect_motion(struct pv_labeller *self, pv_address state);

/* Gives a suspended task its labels, which hold if the task is then confirmed. False, with the task
 * marked so, if they are unconfirmed. */
bool pv_labeller_read_task(struct pv_labeller *self, struct pv_task_scan *scan,
                           struct pv_runtime_task *task);
