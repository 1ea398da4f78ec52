/* What the readers of asyncio's tasks and of greenlets share while they fill in one list. */
#pragma once

#include "runtime/cpython/frames/code.h"
#include "runtime/cpython/tasks/classes.h"
#include "runtime/cpython/threads/states.h"
#include "runtime/tasks.h"

/* All zeros is ready to begin. It must not be moved afterwards. */
struct pv_task_scan {
    struct pv_heap heap;
    struct pv_codes codes; /* apart from the threads', which a probe's notes may depend on */
    struct pv_states *states;
    struct pv_runtime_tasks *tasks;
    PV_ARRAY(pv_address) frame_addresses; /* beside the tasks' frames */
    struct pv_map running;                /* the code of each frame that was on a thread's stack */
    struct pv_map classes;                /* by type */
    struct pv_map confirmed, confirmed_before; /* digests of what was confirmed */
};

void pv_task_scan_begin(struct pv_task_scan *scan, struct pv_states *states,
                        struct pv_runtime_tasks *tasks);

/* Takes their names from frames whose code has been replaced. */
void pv_task_scan_end(struct pv_task_scan *scan);

void pv_task_scan_release(struct pv_task_scan *scan);

struct pv_class pv_task_scan_class(struct pv_task_scan *scan, pv_address object);

/* As pv_validated_confirm(), but what was confirmed for the last list need only look the same. */
bool pv_task_scan_confirm(struct pv_task_scan *scan, const struct pv_read_set *parts, size_t count);

/* What one attempt to read a task found. */
enum pv_task_scan_result {
    PV_FOUND_SUSPENDED,
    PV_FOUND_RUNNING,
    PV_FOUND_ON_STACK, /* whatever it does now, it was running when its thread was read */
    PV_FOUND_NOTHING,  /* it has finished, or is no task */
    PV_FOUND_GARBAGE,
};

/* Fills in a task that has only its address and kind. */
typedef enum pv_task_scan_result pv_task_reader(struct pv_task_scan *scan,
                                                struct pv_runtime_task *task, void *context);

/* Traces until the result is confirmed, and appends it to the list. A task that keeps changing is
 * appended without frames. Returns its reads in `read_set`, or false if none was appended. */
bool pv_task_scan_add_task(struct pv_task_scan *scan, pv_address address, const char *kind,
                           pv_task_reader *read_task, void *context, struct pv_read_set *read_set);

/* The rest are for tracers. */

/* Appends it to the task's frames. False if it is not running a code object. */
bool pv_task_scan_add_frame(struct pv_task_scan *scan, struct pv_runtime_task *task,
                            const struct pv_python_frame *frame);

/* For frames that were added from the root on. */
void pv_task_scan_reverse_frames(struct pv_task_scan *scan, const struct pv_runtime_task *task);

bool pv_task_scan_was_on_stack(const struct pv_task_scan *scan,
                               const struct pv_python_frame *frame);

/* Names it after a string, unless that is `serial_prefix` and a number. False if it is none. */
bool pv_task_scan_name_task(struct pv_task_scan *scan, struct pv_runtime_task *task,
                            pv_address string, const char *serial_prefix);

/* Adds a string to the tasks' text, and returns where it starts. */
size_t pv_task_scan_add_text(struct pv_task_scan *scan, const char *string);

/* The id of the thread that a state claims, or 0 if there is no such thread. */
pid_t pv_task_scan_tid(const struct pv_task_scan *scan, const struct pv_listed_state *listed);
