/* Reads a target's tasks after its threads, whatever the engine, and enters them into the profile.
 *
 * A dump lists them. Otherwise each suspended one is a sample, under the tasks that await it. As
 * thousands take longer to read than a tick lasts, a reading then stands for several ticks. */
#pragma once

#include "resolve/stack/frame_names.h"
#include "resolve/tasks/order.h"
#include "source/capture.h"

enum pv_task_use {
    PV_TASKS_IGNORED,
    PV_TASKS_SAMPLED,
    PV_TASKS_LISTED,
};

/* Only the first three members need be set, and `read.locals.value_size` if locals are wanted. */
struct pv_task_resolver {
    enum pv_task_use use;
    struct pv_profile *profile;
    struct pv_frame_names *names;
    struct pv_runtime_tasks read;
    struct pv_task_order order;
    struct pv_map markers; /* the frames of the names so far, by their hash */
    struct pv_map counts;  /* by thread and stack */
    struct pv_text text;
    bool has_refused;
};

/* To be told of each capture as it is delivered. */
void pv_task_resolver_note(const struct pv_task_resolver *resolver,
                           const struct pv_capture *capture);

/* Follows the target's captures for the tick at `time`, which is `offset` after the first. */
void pv_task_resolver_tick(struct pv_task_resolver *resolver, struct pv_target *target,
                           int64_t time, int64_t offset);

void pv_task_resolver_release(struct pv_task_resolver *resolver);
