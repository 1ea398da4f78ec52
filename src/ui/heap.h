/* What `heap` prints of one process: where its memory is, its largest types, and its holders. */
#pragma once

#include <stdio.h>

#include "base/text.h"
#include "profile/model/heap.h"

/* At most `limit` types and holders. */
void pv_heap_print(FILE *out, const struct pv_heap_snapshot *snapshot, size_t limit);

/* Appends a sentence on what could not be read, or nothing. */
void pv_heap_describe_losses(const struct pv_heap_snapshot *snapshot, struct pv_text *text);
