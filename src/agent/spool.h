/* Spools each interval for each receiver, within a limit on size, and has an uploader serve each.
 *
 * Only the agent's user can enter the spool. Inside it each receiver has a directory that is open
 * to all, which its uploader is given as its working directory. */
#pragma once

#include "agent/uploader.h"
#include "profile/model/profile.h"

struct pv_receiver_spool {
    int directory;
    struct pv_uploader *uploader; /* NULL if there is no such receiver */
    _Atomic uint64_t evicted;     /* intervals that were deleted unsent, to make room */
};

/* All zeros can be released. */
struct pv_spool {
    const struct pv_upload_options *options;
    int directory;
    struct pv_receiver_spool receivers[PV_RECEIVER_COUNT];
};

PV_MUST_CHECK struct pv_error *pv_spool_open(struct pv_spool *spool,
                                             const struct pv_upload_options *options);

/* A pv_consumer's `take`. */
PV_MUST_CHECK struct pv_error *pv_spool_take(void *spool, const struct pv_profile *profile);

/* Gives the uploaders a few seconds to send what is left, and says so if something still is. */
void pv_spool_release(struct pv_spool *spool);
