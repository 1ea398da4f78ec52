/* Works through the spool in the working directory, oldest first, and deletes what has been sent.
 * A checkpoint there lets an upload go on after a restart. */
#pragma once

#include "push/upload.h"

/* Returns when the lifetime is over, or is ending and nothing more can be sent. */
void pv_queue_serve(struct pv_uploader *uploader);
