/* One pass over a process's tasks: the state that the asyncio and greenlet readers share, and the
 * loop that reads a task until the result is confirmed (target/memory/validated_read.h). */
#pragma once

#include "runtime/cpython/frames/code.h"
#include "runtime/cpython/tasks/classes.h"
#include "runtime/cpython/threads/states.h"
#include "runtime/tasks.h"

/* All zeros is ready to begin. It must not be moved afterwards. */
struct pv_task_scan {
    struct pv_heap heap;
    struct pv_codes codes; /* a cache of its own: BPF samples may depend on the threads' */
    struct pv_states *states;
    struct pv_runtime_tasks *tasks;
    struct pv_labeller *labeller;         /* NULL unless labels are read */
    PV_ARRAY(pv_address) frame_addresses; /* parallel to the tasks' frames */
    struct pv_map running; /* frames seen on threads' stacks, to their code objects */
    struct pv_map classes; /* by type */
    struct pv_map confirmed, confirmed_before; /* digests of read sets: this pass, last pass */
};

void pv_task_scan_begin(struct pv_task_scan *scan, struct pv_states *states,
                        struct pv_runtime_tasks *tasks);

/* Checks the code objects. A frame whose code has been freed or replaced meanwhile loses its
 * name. */
void pv_task_scan_end(struct pv_task_scan *scan);

void pv_task_scan_release(struct pv_task_scan *scan);

struct pv_class pv_task_scan_class(struct pv_task_scan *scan, pv_address object);

/* As pv_validated_confirm(), but skips the system call if the last pass confirmed the very same
 * reads. */
bool pv_task_scan_confirm(struct pv_task_scan *scan, const struct pv_read_set *parts, size_t count);

/* The result of one attempt to read a task. */
enum pv_task_scan_result {
    PV_FOUND_SUSPENDED,
    PV_FOUND_RUNNING,
    PV_FOUND_ON_STACK, /* whatever it does now, it was running when its thread was read */
    PV_FOUND_NOTHING,  /* it has finished, or is no task */
    PV_FOUND_GARBAGE,
};

/* Makes one attempt to fill in a task that has only its address and kind. */
typedef enum pv_task_scan_result pv_task_reader(struct pv_task_scan *scan,
                                                struct pv_runtime_task *task, void *context);

/* Calls `read_task` until its result is confirmed, and appends the task to the list. A task that
 * keeps changing is appended without frames. Sets `read_set` to its reads. False if no task was
 * appended. */
bool pv_task_scan_add_task(struct pv_task_scan *scan, pv_address address, const char *kind,
                           pv_task_reader *read_task, void *context, struct pv_read_set *read_set);

/* The rest are for use inside a pv_task_reader. */

/* Appends a frame to the task. False if its code object is not valid. */
bool pv_task_scan_add_frame(struct pv_task_scan *scan, struct pv_runtime_task *task,
                            const struct pv_python_frame *frame);

/* For frames that were added from the root on. */
void pv_task_scan_reverse_frames(struct pv_task_scan *scan, const struct pv_runtime_task *task);

bool pv_task_scan_was_on_stack(const struct pv_task_scan *scan,
                               const struct pv_python_frame *frame);

/* Names the task after a str object. A name that is `serial_prefix` and a number, such as Task-7,
 * does not count as its own. False if the object is not a str. */
bool pv_task_scan_name_task(struct pv_task_scan *scan, struct pv_runtime_task *task,
                            pv_address string, const char *serial_prefix);

/* Adds a string to the tasks' text, and returns where it starts. */
size_t pv_task_scan_add_text(struct pv_task_scan *scan, const char *string);

/* The id of the thread that a state claims, or 0 if there is no such thread. */
pid_t pv_task_scan_tid(const struct pv_task_scan *scan, const struct pv_listed_state *listed);
