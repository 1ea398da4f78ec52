/* Builds a suspended task's stack by following its coroutine to the one that it awaits (cr_await),
 * and so on. */
#pragma once

#include "runtime/cpython/tasks/task_scan.h"

/* Adds the chain's frames to `task`. They are complete only if the result is PV_FOUND_SUSPENDED. */
enum pv_task_scan_result pv_await_chain_follow(struct pv_task_scan *scan, pv_address coroutine,
                                               struct pv_runtime_task *task);
