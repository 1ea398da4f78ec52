/* Finds child processes, from /proc/PID/task/TID/children or else by reading every process's stat
 * file. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

typedef void pv_child_visitor(void *context, pid_t child);

/* Whether the kernel has those `children` files. */
bool pv_children_are_listed(void);

/* Visits the children of one thread; `task_dir` is its process's /proc/PID/task. False if the
 * kernel was built without that list (CONFIG_PROC_CHILDREN), or the thread is gone. */
bool pv_children_of_thread(int task_dir, pid_t tid, pv_child_visitor *visit, void *context);

/* The fallback, which works on any kernel: visits every process in /proc, with its parent. */
void pv_children_scan(void (*visit)(void *context, pid_t parent, pid_t child), void *context);
