/* A destination that is checked before recording starts, and replaced atomically afterwards.
 *
 * A regular file is replaced by renaming, and keeps its mode and the symbolic links to it. Where
 * its directory forbids that, it is overwritten once the room is reserved. "-" (standard output),
 * /dev/stdout, devices and FIFOs are written as they are. SIGPIPE and SIGXFSZ must be ignored.
 * Nothing is written through what another user has planted: see format/io/safe_path.h. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

#include "base/error.h"

struct pv_output;

struct pv_owner {
    uid_t uid;
    gid_t gid;
};

/* Refuses a path that cannot be written, and creates nothing. A FIFO waits here for its reader.
 * `owner`, unless NULL, is given any file that is new; one that exists keeps its owner. */
PV_MUST_CHECK struct pv_error *pv_output_open(const char *path, const struct pv_owner *owner,
                                              struct pv_output **result);

/* For a file in the working directory that nobody has named. It replaces nothing: if `name` is
 * taken when it is first written, it gets a number. */
PV_MUST_CHECK struct pv_error *pv_output_open_new(const char *name, const struct pv_owner *owner,
                                                  struct pv_output **result);

/* Creates a new file to append to, named as `other` is and then `ending`. If it cannot be beside
 * that, it is a private file in $TMPDIR or /tmp. */
PV_MUST_CHECK struct pv_error *pv_output_create_beside(const struct pv_output *other,
                                                       const char *ending,
                                                       struct pv_output **result);

/* Deletes a file that was created so. */
void pv_output_remove(struct pv_output *output);

/* That of a new file is final once it has been written. */
const char *pv_output_path(const struct pv_output *output);

/* Has a file that exists overwritten, not replaced, for a reader that holds it open. */
void pv_output_keep_in_place(struct pv_output *output);

/* May call `write` several times, and needs the same bytes from each call.
 *
 * Fails with PV_GONE if the reader of a pipe has left. After any other failure the bytes are put in
 * a new private file in $TMPDIR or /tmp, which the remedy names. */
PV_MUST_CHECK struct pv_error *pv_output_write(struct pv_output *output,
                                               void (*write)(FILE *, const void *context),
                                               const void *context);

/* Adds to a file that was written or created. Nothing is rescued if it fails. */
PV_MUST_CHECK struct pv_error *pv_output_append(struct pv_output *output,
                                                void (*write)(FILE *, const void *context),
                                                const void *context, bool is_last);

/* For what was printed straight to standard output. A reader that has seen enough, as `head` has,
 * is no failure. */
PV_MUST_CHECK struct pv_error *pv_output_flush_stdout(void);

/* "STEM-DATE-TIME" and then `ending`, for a file that nobody has named. The caller frees it. */
char *pv_output_timed_name(const char *stem, const char *ending);

/* Accepts NULL. */
void pv_output_free(struct pv_output *output);
PV_DEFINE_AUTO_PTR(pv_output)
