/* A profile file that is open for uploading. Each of its series goes in as many requests as the
 * receiver's limits call for. */
#pragma once

#include "format/spool.h"
#include "push/client.h"
#include "push/lifetime.h"
#include "push/troubles.h"

/* The members up to `service` are to be set, and the rest left zero. */
struct pv_sender {
    const struct pv_protocol *protocol;
    struct pv_client *client;
    struct pv_lifetime *lifetime;
    struct pv_upload_counters *counters;
    const char *service; /* in place of each file's own; may be NULL */

    unsigned size_cuts; /* how often the receiver has made it halve the protocol's size */
    uint64_t left_out;  /* a hash of what the protocol could not carry, as it was last logged */
    struct pv_troubles troubles;
};

void pv_sender_release(struct pv_sender *uploader);

struct pv_upload {
    struct pv_profile profile;
    struct pv_series series;
};

/* `started` stands in for the time of a profile that does not tell its own. */
PV_MUST_CHECK struct pv_error *pv_upload_open(struct pv_sender *uploader, const char *path,
                                              int64_t started, struct pv_upload **upload);
void pv_upload_free(struct pv_upload *upload);
PV_DEFINE_AUTO_PTR(pv_upload)

/* Sends the next part of one series, once, and counts and logs the outcome. `progress` moves on if
 * the part was accepted or refused. */
struct pv_answer pv_upload_send(struct pv_sender *uploader, const struct pv_upload *upload,
                                uint32_t series, struct pv_series_progress *progress);
