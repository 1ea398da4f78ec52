/* What `record` and `top` share: samples a process, or a program that it launches, into a profile,
 * and sees that program to its end. */
#pragma once

#include "recorder/busy_children.h"
#include "recorder/launch/ending.h"
#include "recorder/record.h"
#include "sampler/loop.h"

/* Is called between ticks, when no thread is paused and the profile's run is up to date. */
struct pv_session_listener {
    void (*begin)(void *context);          /* before the first tick; may be NULL */
    bool (*attend)(void *context);         /* false ends the run */
    void (*before_suspend)(void *context); /* before Ctrl-Z takes effect; may be NULL */
    void *context;
    int64_t gap; /* nanoseconds; it is called about this often, however low the rate */
};

/* All zeros can be released. Once it is initialised, it must not be moved. */
struct pv_session {
    const struct pv_record_options *options; /* of which those about output are not read */
    struct pv_owner owner;
    const struct pv_owner *sudo_user; /* NULL without sudo */
    struct pv_signals signals;
    struct pv_launch launch;
    struct pv_ending ending;
    enum pv_loop_end end;
    struct pv_busy_children busy_children;
};

void pv_session_init(struct pv_session *session, const struct pv_record_options *options);

/* Signals are held from here until the release, so that none cuts short the writing of results.
 * Fails only if nothing could be sampled. */
PV_MUST_CHECK struct pv_error *pv_session_run(struct pv_session *session,
                                              struct pv_profile *profile,
                                              struct pv_session_listener listener);

/* As pv_ending_begin() and pv_ending_finish(), for a program that was launched. The second gives
 * the status to exit with. */
void pv_session_begin_end(struct pv_session *session);
int pv_session_end(struct pv_session *session, const struct pv_error *failure);

void pv_session_release(struct pv_session *session);
