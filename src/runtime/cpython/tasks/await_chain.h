/* Follows a suspended coroutine to what it awaits, and so on. */
#pragma once

#include "runtime/cpython/tasks/task_scan.h"

/* Gives the task the frames of that chain. */
enum pv_task_scan_result pv_await_chain_follow(struct pv_task_scan *scan, pv_address coroutine,
                                               struct pv_runtime_task *task);
