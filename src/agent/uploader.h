/* Runs pitviper-push for one receiver, without privileges, and keeps it running. */
#pragma once

#include "agent/options.h"
#include "base/error.h"
#include "format/spool.h"

struct pv_uploader;

/* `directory` is the spool that it is to serve, and stays the caller's. Fails if the program is
 * missing, or finds fault with its options. */
PV_MUST_CHECK struct pv_error *pv_uploader_start(const struct pv_upload_options *options,
                                                 enum pv_receiver receiver, int directory,
                                                 struct pv_uploader **uploader);

/* Starts it anew if it has died, or if the file of credentials has changed. */
PV_MUST_CHECK struct pv_error *pv_uploader_supervise(struct pv_uploader *uploader);

/* They outlast each start, and any thread may read them. */
const struct pv_upload_counters *pv_uploader_counters(const struct pv_uploader *uploader);

/* Tells it that nothing more will come, and returns at once. */
void pv_uploader_stop(struct pv_uploader *uploader);

/* Waits the few seconds in which it may yet send what is spooled. */
void pv_uploader_free(struct pv_uploader *uploader);
PV_DEFINE_AUTO_PTR(pv_uploader)
