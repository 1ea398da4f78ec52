/* The source that finds what blocked threads wait for, and who has it.
 *
 * It follows another source. Where `needs.owners` is set, pv_capture_send() notes each capture
 * whose thread may wait for something that has an owner, and sets its `awaits_owner`. At the end of
 * the step, or as it finishes, this source sends a PV_CAPTURE_AWAITED for each of those.
 *
 * In a recording it relies on the step's polls to tell which threads have run, and does a bounded
 * amount of work. In a dump, and as it finishes, it reads all that it needs. */
#pragma once

#include "source/source.h"

/* After a source that `is_self_timed`, and so polls nothing, it works only as it finishes. */
struct pv_source *pv_owner_source_new(const struct pv_source_options *options, bool is_self_timed);

/* For pv_capture_send(). */
void pv_owners_note_capture(struct pv_capture *capture);

/* Drops what is remembered of a thread. */
void pv_owners_forget(struct pv_tracked_thread *tracked);
