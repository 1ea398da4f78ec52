/* Compresses bytes on their way into a stream. */
#pragma once

#include "format/content.h"

/* Gives the same bytes each time. A failure to write is left in the stream's error flag. */
void pv_gzip_write(FILE *out, const struct pv_content *content);
