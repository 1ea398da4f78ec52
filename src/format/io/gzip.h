/* Compresses a producer's output with gzip, into a stream or into memory. */
#pragma once

#include "base/text.h"
#include "format/io/producer.h"

/* Gives the same bytes each time. A failure to write is left in the stream's error flag. */
void pv_gzip_write(FILE *out, const struct pv_producer *producer);

void pv_gzip_append(struct pv_text *bytes, const struct pv_producer *producer);
