/* For `dump`: what a thread waits for, and who has it. */
#pragma once

#include "profile/model/sample.h"

/* All zeros is none that is known. */
struct pv_wait {
    pv_string_id what;            /* such as "Lock" */
    pv_string_id object;          /* its address, path or name; may be empty */
    int32_t owner_pid, owner_tid; /* each is 0 if it is not known */
    uint32_t owner;               /* 1 + the id of that thread, or 0 if the profile lacks it */
    pv_stack_id taken_at;         /* of one frame, or 0 */
    bool has_timeout, owner_has_ended;
    bool is_deadlocked; /* so its owners lead back to it */
};
