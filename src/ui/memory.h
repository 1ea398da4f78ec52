/* Prints what --memory has found: the resident size, the stacks that took memory and kept it, the
 * scratch, and the types that grew. */
#pragma once

#include <stdio.h>

#include "profile/view/captions.h"

/* With up to `rows` in each list. It ends with an empty line, or is nothing at all. */
void pv_memory_print(FILE *out, struct pv_captions *captions, size_t rows);
