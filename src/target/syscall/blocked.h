/* Describes the system call in which a thread is blocked, and the file or socket that it is waiting
 * on. */
#pragma once

#include "target/threads.h"

/* Appends the call's name, or its number if it is not one that is known to block. */
void pv_blocked_name(const struct pv_syscall_state *call, struct pv_text *text);

/* Appends the file, pipe or socket, if the call is on one. */
void pv_blocked_object(struct pv_process *process, const struct pv_syscall_state *call,
                       struct pv_text *text);

/* Whether a ptrace stop would go unnoticed: the call restarts by itself, with its timeout
 * intact. */
bool pv_blocked_is_safe_to_stop(struct pv_process *process, const struct pv_thread *thread,
                                const struct pv_syscall_state *call);
