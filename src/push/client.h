/* Sends requests to one receiver, and tells what became of each. Certificates are always verified,
 * and no redirect is followed. */
#pragma once

#include "base/error.h"
#include "push/protocol.h"

struct pv_client_options {
    const struct pv_protocol *protocol;
    const char *url;
    const char *tenant, *ca_file; /* may be NULL */
    struct pv_cursor credentials;
    /* Is asked now and then during a request, which it can cut short. */
    bool (*should_give_up)(void *context);
    void *context;
};

struct pv_answer {
    enum pv_outcome outcome;
    long status;       /* HTTP's; 0 if there was no answer */
    int64_t delay;     /* nanoseconds that the receiver asks to be left alone for, or 0 */
    const char *words; /* the cause of a failure, or a warning, or ""; until the next request */
};

struct pv_client;

PV_MUST_CHECK struct pv_error *pv_client_new(const struct pv_client_options *options,
                                             struct pv_client **client);
void pv_client_free(struct pv_client *client);
PV_DEFINE_AUTO_PTR(pv_client)

struct pv_answer pv_client_send(struct pv_client *client, const struct pv_text *body);
