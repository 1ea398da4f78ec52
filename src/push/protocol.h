/* The interface of an upload protocol: Pyroscope's push API or OTLP. Each is one file. */
#pragma once

#include "base/cursor.h"
#include "base/text.h"
#include "push/series.h"

enum pv_outcome {
    PV_OUTCOME_ACCEPTED,
    PV_OUTCOME_REFUSED,     /* the receiver finds fault with the profile itself */
    PV_OUTCOME_TOO_LARGE,   /* smaller parts may pass */
    PV_OUTCOME_RETRY,       /* time may cure it */
    PV_OUTCOME_BLOCKED,     /* only a change of setup can: credentials, URL, proxy, version */
    PV_OUTCOME_UNREACHABLE, /* no request could be made */
};

/* A failure that its status alone does not explain. */
struct pv_known_failure {
    long status;
    const char *words; /* that are among the receiver's */
    enum pv_outcome outcome;
    const char *advice; /* may be NULL */
};

struct pv_protocol {
    const char *name;
    const char *credentials_variable;
    const char *path;           /* that is added to a URL, unless that ends with it */
    const char *content_type;   /* of a request, and of a success */
    const char *const *headers; /* then NULL */
    const long *retried;        /* the statuses after which to try again, then 0 */
    const struct pv_known_failure *known_failures; /* then one with the status 0 */
    size_t total_limit, size_limit;

    /* Rewrites what of a profile the receiver cannot take, and appends the names of what it had to
     * leave out. May be NULL. */
    void (*adapt)(struct pv_profile *profile, struct pv_text *left_out);
    /* Appends a request's body. Returns the size that counts towards `size_limit`. */
    size_t (*encode)(const struct pv_batch *batch, struct pv_text *body);

    /* Appends the words of a well-formed answer of success. False if it rejects the profile all the
     * same. NULL if such an answer holds nothing. */
    bool (*read_success)(struct pv_cursor body, struct pv_text *words);
};

extern const struct pv_protocol pv_pyroscope_protocol;
extern const struct pv_protocol pv_otlp_protocol;
