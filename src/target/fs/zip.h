/* Reads the members of a zip archive that someone else controls, through minizip.
 *
 * Other data may come before the archive, as the `#!` line of a zipapp does. */
#pragma once

#include "target/fs/file.h"

struct pv_zip;

/* Takes ownership of the file, and indexes its members. NULL if it is not a zip archive. */
struct pv_zip *pv_zip_open(struct pv_file file);

/* Selects a member for pv_zip_read(), and returns its declared size. 0 if there is no such
 * member. */
uint64_t pv_zip_find(struct pv_zip *zip, const char *name);

/* Decompresses the selected member. False unless it has exactly this size and its CRC matches. */
PV_MUST_CHECK bool pv_zip_read(struct pv_zip *zip, void *out, size_t size);

/* Accepts NULL. */
void pv_zip_free(struct pv_zip *zip);
