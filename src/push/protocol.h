/* The interface of an upload protocol: Pyroscope's push API or OTLP. Each is one file. */
#pragma once

#include "base/cursor.h"
#include "base/text.h"
#include "push/series.h"

struct pv_protocol {
    const char *name;
    const char *credentials_variable;
    const char *path;           /* that is added to a URL, unless that ends with it */
    const char *const *headers; /* then NULL */
    const long *retried;        /* the statuses after which to try again, then 0 */
    size_t total_limit, size_limit;

    /* Rewrites what of a profile the receiver cannot take, and appends the names of what it had to
     * leave out. May be NULL. */
    void (*adapt)(struct pv_profile *profile, struct pv_text *left_out);
    /* Appends a request's body. Returns the size that counts towards `size_limit`. */
    size_t (*encode)(const struct pv_batch *batch, struct pv_text *body);

    /* Appends the receiver's words, if its answer has any. False if it rejected the profile, even
     * though the status is that of success. */
    bool (*read_answer)(struct pv_cursor body, bool is_success, struct pv_text *words);
};

extern const struct pv_protocol pv_pyroscope_protocol;
extern const struct pv_protocol pv_otlp_protocol;
