/* Runs pitviper-push for one receiver, without privileges, and keeps it running. */
#pragma once

#include "agent/options.h"
#include "base/error.h"
#include "format/spool.h"

struct pv_courier;

/* `directory` is the spool that it is to serve, and stays the caller's. Fails if the program is
 * missing, or finds fault with its options. */
PV_MUST_CHECK struct pv_error *pv_courier_start(const struct pv_upload_options *options,
                                                enum pv_receiver receiver, int directory,
                                                struct pv_courier **courier);

/* Starts it anew if it has died, or if the file of credentials has changed. */
PV_MUST_CHECK struct pv_error *pv_courier_tend(struct pv_courier *courier);

/* They outlast each start, and any thread may read them. */
const struct pv_upload_counters *pv_courier_counters(const struct pv_courier *courier);

/* Tells it that nothing more will come, and returns at once. */
void pv_courier_dismiss(struct pv_courier *courier);

/* Waits the few seconds in which it may yet send what is spooled. */
void pv_courier_free(struct pv_courier *courier);
PV_DEFINE_AUTO_PTR(pv_courier)
