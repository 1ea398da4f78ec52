/* pitviper's own table of file descriptors. */
#pragma once

#include <sys/resource.h>

#include "base/error.h"

#define PV_DESCRIPTORS_REMEDY                                                                      \
    "raise the hard limit, with 'ulimit -n', Docker's --ulimit nofile or systemd's LimitNOFILE"

/* Fills those of 0, 1 and 2 that are closed, so that no file gets such a number and with it text
 * that was meant for the user. They still fail as closed ones do, and are closed after an exec. */
void pv_descriptors_fill_standard(void);

/* Each process needs some, and each thread's are cheaper to keep than to open at each tick. Returns
 * the limit that there was. */
struct rlimit pv_descriptors_raise_limit(void);

enum pv_need {
    PV_NEED_ESSENTIAL,
    PV_NEED_BACKUP,   /* which takes two */
    PV_NEED_OPTIONAL, /* it also leaves room for that, and for libraries */
};

/* Fails unless another descriptor can be kept for long. The last few are for files that are open
 * for a moment, without which a live thread would pass for one that has ended. */
PV_MUST_CHECK struct pv_error *pv_descriptors_check_room(enum pv_need need);

/* The error that it fails with. */
PV_FAILURE struct pv_error *pv_descriptors_shortage(void);
