/* The watched thread's calls: the one that it uses next, and those that it has left behind. */
#pragma once

#include "base/watched/call.h"

/* The call to fill in. NULL if the plain system call is to be made instead. */
struct pv_call *pv_caller_prepare(uint64_t key, long number);

/* Makes it, and returns as syscall() does. After a failure, `call` must not be touched. */
long pv_caller_make(uint64_t key, struct pv_call *call);
