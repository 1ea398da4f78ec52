/* Tells what a thread that is blocked in a system call is waiting for. */
#pragma once

#include "target/threads.h"

/* Appends the call's name, or its number if it is not one that is known to block. */
void pv_blocked_name(const struct pv_syscall_state *call, struct pv_text *text);

/* Appends the file, pipe or socket, if the call is on one. */
void pv_blocked_object(struct pv_process *process, const struct pv_syscall_state *call,
                       struct pv_text *text);

/* Whether the thread can be stopped and continued without the program noticing. */
bool pv_blocked_is_safe_to_stop(struct pv_process *process, const struct pv_thread *thread,
                                const struct pv_syscall_state *call);
