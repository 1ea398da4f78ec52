/* The files that wait to be uploaded, and which request to make next. No series holds up another.
 *
 * A *piece* is one series of one file. A round goes through the files, oldest first, and sends each
 * piece that is due. After a failure that piece's series backs off, in all files, and the round
 * goes on with the others. Its next try is of a piece that has failed least, so one that can never
 * pass does not hold up its own series either. Everything waits only for a receiver that cannot be
 * reached, or that has asked for a pause. */
#pragma once

#include "base/clock.h"
#include "push/upload.h"

#define PV_FIRST_BACKOFF (250 * PV_MILLISECOND)

struct pv_backlog_piece {
    uint64_t key;    /* of its series, in any file */
    uint32_t series; /* its index in this file */
    uint32_t failures;
    struct pv_series_progress progress;
    uint64_t parked_until; /* it is not tried before the count of accepted requests is this */
};

/* The first three members are to be set, and the rest left zero. */
struct pv_backlog_file {
    char *path;      /* which the backlog frees */
    int64_t started; /* for a profile that does not tell */
    bool is_stream;  /* it can be read only once, so it stays open */

    bool is_known;                    /* it has been read, and `pieces` says what is left of it */
    bool was_refused;                 /* in part or whole */
    size_t series_count, total_count; /* as it was first read */
    PV_ARRAY(struct pv_backlog_piece) pieces;
    struct pv_upload *upload; /* NULL while it is not open */
};

/* Where the files come from. */
struct pv_backlog_owner {
    /* Sets what an earlier run has sent of each piece, in a file that was just read for the first
     * time. May be NULL, as may `save`, which follows each step of a piece. */
    void (*restore)(struct pv_backlog_file *file);
    void (*save)(const struct pv_backlog_file *file, const struct pv_backlog_piece *piece);
    /* The file leaves the backlog, with nothing left or with the `error` of reading it. */
    void (*finish)(void *context, const struct pv_backlog_file *file, const struct pv_error *error);
    void *context;
};

struct pv_backoff {
    int64_t until;
    uint32_t failures; /* in a row */
    uint32_t fewest;   /* failures of any piece of the series, when the last round ended */
};

/* The first three members are to be set, and the rest left zero. */
struct pv_backlog {
    struct pv_sender *uploader;
    struct pv_backlog_owner owner;
    uint32_t failure_limit; /* in a row, after which nobody waits for another try; 0 for none */

    PV_ARRAY(struct pv_backlog_file) files;
    int64_t next_round; /* on the monotonic clock; INT64_MAX if nothing can be tried */
    int64_t round_began, paused_until;
    struct pv_backoff receiver;
    PV_ARRAY(struct pv_backoff) backoffs;
    struct pv_map places; /* by key: 1 + the index among those */
};

/* After `files` has been added to or reordered. */
static inline void pv_backlog_wake(struct pv_backlog *backlog)
{
    backlog->next_round = PV_MIN(backlog->next_round, backlog->receiver.until);
}

/* Makes a round, if one is due. False if there is no use in another, as the lifetime is over or the
 * receiver has been down for as many tries as the limit. */
bool pv_backlog_send(struct pv_backlog *backlog);

/* Ends every backoff, but not a pause that the receiver has asked for. */
void pv_backlog_hurry(struct pv_backlog *backlog);

void pv_backlog_file_release(struct pv_backlog_file *file);
void pv_backlog_release(struct pv_backlog *backlog);
