#include "ui/worker_share.h"

#include "profile/analysis/workers.h"

/* The main thread has no Python frames either while the interpreter starts and ends. */
#define NOTEWORTHY_SHARE 0.05

void pv_worker_share_print(FILE *out, const struct pv_profile *profile)
{
    struct pv_worker_counts counts = pv_workers_count(profile);
    double all = (double)(counts.charged + counts.left);
    double share = all > 0 ? all / (double)profile->run.samples : 0;
    if (!counts.charged && share < NOTEWORTHY_SHARE)
        return;
    fprintf(out,
            "Native threads took %.0f%% of the samples: %.0f%% charged to a caller, %.0f%% left",
            100 * share, 100 * (double)counts.charged / all, 100 * (double)counts.left / all);
    if (counts.left_spinning)
        fprintf(out, " (%.0f%% spinning)", 100 * (double)counts.left_spinning / all);
    fputs(".\n", out);
}
