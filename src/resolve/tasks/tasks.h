/* Enters a process's tasks into the profile. A dump lists them. Otherwise each suspended one is a
 * sample, under the tasks that await it. */
#pragma once

#include "resolve/identities.h"
#include "resolve/labels.h"
#include "resolve/stack/frame_names.h"
#include "resolve/tasks/order.h"
#include "source/capture.h"

enum pv_task_use {
    PV_TASKS_IGNORED,
    PV_TASKS_SAMPLED,
    PV_TASKS_LISTED,
};

/* Tasks that are alike. */
struct pv_task_group {
    pv_thread_id thread;
    pv_stack_id stack;
    uint32_t count;
    struct pv_resolved_labels labels;
};

/* A process's last reading, which may stand for several ticks. All zeros is none. */
struct pv_task_reading {
    int64_t time;
    PV_ARRAY(struct pv_task_group) groups;
    uint32_t losses[PV_LOSS_COUNT];
};

/* Only the first four members need be set. */
struct pv_task_resolver {
    enum pv_task_use use;
    const struct pv_identities *identities;
    struct pv_frame_names *names;
    struct pv_label_resolver *labels;

    struct pv_task_order order;
    struct pv_map markers; /* the frames of the names so far, by their hash */
    struct pv_map counts;  /* by thread and stack */
    struct pv_text text;
};

/* Takes a PV_CAPTURE_TASKS, which is `offset` after the first tick. */
void pv_task_resolver_take(struct pv_task_resolver *resolver, struct pv_task_reading *reading,
                           const struct pv_capture *capture, int64_t offset);

/* The stack of the tasks that await the work of a capture's thread, as its labels have them. */
pv_stack_id pv_task_resolver_stack_awaiters(struct pv_task_resolver *resolver,
                                            const struct pv_capture *capture);

void pv_task_resolver_release(struct pv_task_resolver *resolver);
