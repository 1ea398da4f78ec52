/* Reads the members of a zip archive that someone else controls, through minizip.
 *
 * Other data may come before the archive, as the `#!` line of a zipapp does. */
#pragma once

#include "target/fs/file.h"

struct pv_zip;

/* Takes the file, and lists its members. NULL if it is no archive. */
struct pv_zip *pv_zip_open(struct pv_file file);

/* Chooses a member, and gives the size that the archive claims for it. 0 if there is none. */
uint64_t pv_zip_find(struct pv_zip *zip, const char *name);

/* Unpacks the chosen member. False unless it has that size, and its checksum holds. */
PV_MUST_CHECK bool pv_zip_read(struct pv_zip *zip, void *out, size_t size);

/* Accepts NULL. */
void pv_zip_free(struct pv_zip *zip);
