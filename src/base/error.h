/* Errors as values that say what failed, why, and what to do.
 *
 * A function that can fail returns `struct pv_error *`: NULL for success, else an error that the
 * caller owns. Low layers give the cause, callers add context, and only a command prints. */
#pragma once

#include <stdbool.h>

#include "base/scope.h"

enum pv_status {
    PV_FAILED,      /* none of the kinds below */
    PV_USAGE,       /* the command line is wrong */
    PV_GONE,        /* the process or thread has ended */
    PV_DENIED,      /* permission is missing */
    PV_ABSENT,      /* what was looked for is not there, or not yet */
    PV_UNSUPPORTED, /* it is there, but of a kind or version that pitviper cannot read */
    PV_MALFORMED,   /* input is damaged, or past a limit */
};

struct pv_error {
    enum pv_status status;
    char *message;
    char *remedy;  /* may be NULL */
    bool is_early; /* with PV_ABSENT: it may well appear in a moment */
};

#define PV_FAILURE __attribute__((returns_nonnull, warn_unused_result))

PV_FAILURE PV_PRINTF(2, 3) struct pv_error *pv_error_new(enum pv_status status, const char *format,
                                                         ...);

/* Appends the text of the errno value `number`, which also chooses the status. */
PV_FAILURE PV_PRINTF(2, 3) struct pv_error *pv_error_errno(int number, const char *format, ...);

/* Both change `error` and return it. The first sets the remedy, and the second puts "CONTEXT: "
 * before the message. */
PV_FAILURE PV_PRINTF(2, 3) struct pv_error *pv_error_remedy(struct pv_error *error,
                                                            const char *format, ...);
PV_FAILURE PV_PRINTF(2, 3) struct pv_error *pv_error_context(struct pv_error *error,
                                                             const char *format, ...);

/* Accepts NULL. */
void pv_error_free(struct pv_error *error);
PV_DEFINE_AUTO_PTR(pv_error)

/* Returns the error of `call` from the enclosing function, if there is one. */
#define PV_TRY(call)                                                                               \
    do {                                                                                           \
        struct pv_error *error_ = (call);                                                          \
        if (error_)                                                                                \
            return error_;                                                                         \
    } while (0)
