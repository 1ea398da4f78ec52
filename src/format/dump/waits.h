/* What a dump says of waits, owners and deadlocks. */
#pragma once

#include "base/json_writer.h"
#include "format/dump/text.h"

/* A paragraph for each cycle. */
void pv_dump_put_deadlocks(const struct pv_dump_text *writer);

/* The line under a thread's heading, if its wait is known. */
void pv_dump_put_wait(const struct pv_dump_text *writer, const struct pv_profile_thread *thread);

/* The keys `waits_for` and `deadlocked`, unless the view is strict. */
void pv_dump_put_wait_keys(struct pv_json_writer *json, const struct pv_profile *profile,
                           const struct pv_view *view, const struct pv_wait *wait);
