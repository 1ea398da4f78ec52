/* Spools each interval for each receiver, within a limit on size, and has an uploader serve each.
 *
 * Only the agent's user can enter the spool. Inside it each receiver has a directory that is open
 * to all, which its uploader is given as its working directory. */
#pragma once

#include "agent/uploader.h"
#include "profile/model/profile.h"

struct pv_mailbag {
    int directory;
    struct pv_courier *courier; /* NULL if there is no such receiver */
    _Atomic uint64_t evicted;   /* intervals that were deleted unsent, to make room */
};

/* All zeros can be released. */
struct pv_outbox {
    const struct pv_upload_options *options;
    int directory;
    struct pv_mailbag bags[PV_RECEIVER_COUNT];
};

PV_MUST_CHECK struct pv_error *pv_outbox_open(struct pv_outbox *outbox,
                                              const struct pv_upload_options *options);

/* A pv_consumer's `take`. */
PV_MUST_CHECK struct pv_error *pv_outbox_take(void *outbox, const struct pv_profile *profile);

/* Gives the uploaders a few seconds to send what is left, and says so if something still is. */
void pv_outbox_release(struct pv_outbox *outbox);
