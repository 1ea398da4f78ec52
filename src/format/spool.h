/* What the agent and its uploader share: a directory of recordings that wait to be sent, and the
 * uploader's counters.
 *
 * A recording is named by the time at which it starts, and appears by renaming. Either side may
 * delete one, and with it the checkpoint that says how much of it has been sent. Neither trusts the
 * other with more than that. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

#define PV_SPOOL_NAME_SIZE 32

struct pv_spooled {
    uint64_t time; /* nanoseconds since the epoch */
    uint64_t bytes;
};

/* All zeros is empty. */
struct pv_spool_listing {
    PV_ARRAY(struct pv_spooled) files; /* oldest first */
    uint64_t bytes;
};

/* Replaces the contents with the regular files of the directory that are so named. False if it
 * cannot be read. */
bool pv_spool_list(struct pv_spool_listing *spool, int directory);
void pv_spool_listing_release(struct pv_spool_listing *spool);

/* Both give `name`. */
const char *pv_spool_name(uint64_t time, char name[PV_SPOOL_NAME_SIZE]);
const char *pv_spool_checkpoint_name(uint64_t time, char name[PV_SPOOL_NAME_SIZE]);

/* Deletes a recording and its checkpoint. False if it did not delete the recording, in which case a
 * checkpoint stays for as long as that does. */
bool pv_spool_remove(int directory, uint64_t time);

/* The variables in which it gives the credentials, which a user may set too. */
#define PV_PYROSCOPE_CREDENTIALS "PITVIPER_PYROSCOPE_CREDENTIALS"
#define PV_OTLP_CREDENTIALS "PITVIPER_OTLP_CREDENTIALS"
#define PV_CREDENTIALS_LIMIT ((size_t)64 << 10)

/* The descriptors that the agent gives to an uploader. */
enum {
    PV_SPOOL_LIFELINE_FD, /* a pipe that ends when the agent does */
    PV_SPOOL_COUNTERS_FD = 3,
};

struct pv_upload_counters {
    _Atomic uint64_t starts; /* of an uploader that found nothing wrong with its options */
    _Atomic uint64_t accepted, retried, refused; /* requests */
    _Atomic uint64_t unreadable;                 /* recordings */
    _Atomic uint64_t accepted_at;                /* seconds since the epoch; 0 if never */
};
