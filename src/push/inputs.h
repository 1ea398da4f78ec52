/* Uploads the files that a user has named, and deletes nothing. */
#pragma once

#include "push/upload.h"

/* `paths` ends with NULL. Every file is tried, and each that was not accepted whole is logged.
 * Fails if there was one. */
PV_MUST_CHECK struct pv_error *pv_inputs_upload(struct pv_sender *uploader, char **paths);
