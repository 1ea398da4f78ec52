/* Turns the values that a search has copied into labels. */
#pragma once

#include "runtime/cpython/labels/planner.h"

struct pv_copied_value {
    struct pv_label_value head; /* `kind` is 0 if there is none */
    struct pv_cursor bytes;
};

/* Takes the next of a result's values. */
bool pv_result_next(struct pv_cursor *values, struct pv_copied_value *value);

/* The N of a task's name that is "Task-N", or from 3.12 only N; or 0. */
uint64_t pv_result_task_number(const struct pv_copied_value *name);

/* Appends a string or a number as text. A string that was cut ends in "...". */
void pv_result_add_text(const struct pv_copied_value *value, struct pv_text *text);

/* Appends the labels to `text`. */
struct pv_found_labels pv_result_decode(const struct pv_planner *planner,
                                        const struct pv_label_result *result,
                                        struct pv_cursor values, struct pv_text *text);
