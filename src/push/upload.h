/* Uploads one profile file, split into as many requests as the receiver's limits call for. A
 * request is retried with backoff while the protocol and the uploader's lifetime allow. A
 * failure is logged once, when it begins. */
#pragma once

#include "format/spool.h"
#include "push/client.h"
#include "push/lifetime.h"

/* The first four members are to be set, and the rest left zero. */
struct pv_uploader {
    const struct pv_protocol *protocol;
    struct pv_client *client;
    struct pv_lifetime *lifetime;
    struct pv_upload_counters *counters;
    unsigned attempt_limit; /* for one request; 0 for none */

    unsigned size_cuts; /* how often the receiver has made it halve the protocol's size */
    uint64_t trouble;   /* a hash of the one that was last logged, or 0 */
    uint64_t left_out;  /* the same for what the protocol could not carry */
};

/* How far an upload has come, in the totals of push/series.h. */
struct pv_checkpoint {
    uint64_t done, part; /* the second counts the requests of the current series */
    bool is_finished;
    void (*save)(const struct pv_checkpoint *checkpoint); /* after each request; may be NULL */
    uint64_t file;                                        /* for its use */
};

/* Goes on from the checkpoint. Fails only if the file cannot be read, or cannot be sent at all. */
PV_MUST_CHECK struct pv_error *pv_upload(struct pv_uploader *uploader, const char *path,
                                         struct pv_checkpoint *checkpoint);
