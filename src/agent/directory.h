/* A directory that one agent writes in, where each file appears whole or not at all. */
#pragma once

#include "base/error.h"
#include "format/io/producer.h"

/* Creates it with `mode` if need be, and locks it for as long as `*directory` is open. That is to
 * be closed even after a failure. */
PV_MUST_CHECK struct pv_error *pv_directory_claim(const char *path, mode_t mode, int *directory);

/* These give 0 or an errno value. A `mode` of 0 leaves it to the umask. */
PV_MUST_CHECK int pv_directory_write(int directory, const char *name,
                                     const struct pv_producer *content, mode_t mode);
PV_MUST_CHECK int pv_directory_link(int directory, const char *link, const char *name);
