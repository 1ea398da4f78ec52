/* Orders tasks as a tree, each after the one that awaits it. */
#pragma once

#include "runtime/tasks.h"

/* Deeper tasks start a tree of their own, so that output cannot grow as the square of a chain. */
#define PV_TASK_DEPTH_LIMIT 64

enum pv_task_root {
    PV_ROOT_PLAIN,
    PV_ROOT_IN_CYCLE, /* one of the tasks below it awaits it */
    PV_ROOT_TOO_DEEP,
};

struct pv_task_place {
    uint32_t task; /* its index */
    uint32_t depth;
    enum pv_task_root root; /* if the depth is 0 */
};

struct pv_task_node {
    uint32_t first_child, next_sibling; /* 1 + an index, or 0 */

    bool is_placed, is_climbed;
};

/* All zeros is empty. */
struct pv_task_order {
    PV_ARRAY(struct pv_task_place) places; /* the result */
    PV_ARRAY(struct pv_task_node) nodes;
    PV_ARRAY(uint32_t) sorted;
    PV_ARRAY(struct pv_task_place) pending, roots;
};

/* With `by_name`, siblings are in the natural order of their names. */
void pv_task_order_make(struct pv_task_order *order, const struct pv_runtime_tasks *tasks,
                        bool by_name);

void pv_task_order_release(struct pv_task_order *order);
