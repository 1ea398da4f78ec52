/* Tells from an HTTP response what became of a request.
 *
 * A profile is deleted once it is accepted or refused, so only a receiver's own answer can say
 * either. Anything else, such as a proxy's sign-in page, leaves it unsent. */
#pragma once

#include "push/protocol.h"

struct pv_response {
    long status;
    const char *content_type; /* may be empty */
    struct pv_cursor body;
};

/* Appends the cause of a failure, or a warning, with the receiver's words. They are not escaped. */
enum pv_outcome pv_answer_read(const struct pv_protocol *protocol,
                               const struct pv_response *response, struct pv_text *words);
