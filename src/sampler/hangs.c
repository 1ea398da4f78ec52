#include "sampler/hangs.h"

#include "base/log.h"
#include "base/watched/watched.h"
#include "target/hang.h"

void pv_hangs_report(pid_t *last_logged, struct pv_run *run)
{
    for (uint64_t key; (key = pv_watched_next_hang()); *last_logged = pv_hang_thread(key)) {
        run->losses[PV_LOSS_HANGS]++;
        if (pv_hang_thread(key) != *last_logged)
            pv_log_note("the memory of process %d does not answer; it is not read until it does",
                        pv_hang_thread(key));
    }
}
