/* Sends the spool in the working directory, as the agent fills it, and deletes what has been sent.
 */
#pragma once

#include "push/upload.h"

/* Returns when the lifetime is over, or is ending and nothing more can be sent at once. */
void pv_queue_serve(struct pv_sender *uploader);
