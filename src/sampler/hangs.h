/* Tells the user of reads that have hung and were given up (target/hang.h). */
#pragma once

#include "profile/model/profile.h"

/* Counts those since the last call, and logs each process unless it was the last to be logged. */
void pv_hangs_report(pid_t *last_logged, struct pv_run *run);
