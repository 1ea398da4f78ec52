/* Keeps how much of each series of a spooled recording has been sent, so that an upload goes on
 * after a restart. If a checkpoint is lost, as on a full disk, parts are sent again.
 *
 * It is a file beside the recording, in the working directory, with one pv_series_progress for each
 * series at that series' index. What lies past its end is zero. */
#pragma once

#include "push/backlog.h"

/* As in pv_backlog_owner, for a file whose `started` is its time in the spool. */
void pv_checkpoint_restore(struct pv_backlog_file *file);
void pv_checkpoint_save(const struct pv_backlog_file *file, const struct pv_backlog_piece *piece);
