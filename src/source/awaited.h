/* What a blocked thread waits for and who has it, as a capture carries it. */
#pragma once

#include "runtime/frames.h"

struct pv_capture;

struct pv_awaited {
    const char *what;   /* such as "Lock"; NULL if it is not known */
    const char *object; /* its address, path or name; may be empty */
    bool has_timeout;
    bool is_deadlocked; /* only a dump tells */

    pid_t owner_pid;        /* 0 if it has no owner, or none is known */
    const char *owner_name; /* of that process, unless `owner` is set */
    bool owner_has_ended;
    /* The thread, if that is known, with its runtime's frames if they could be read. Stacks with
     * the same serial number are the same. */
    const struct pv_capture *owner;
    uint64_t owner_serial;
    const struct pv_runtime_frame *taken_at; /* of the owner's runtime; NULL if it is not known */
};
