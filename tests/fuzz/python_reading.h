/* Asks the runtime in an image for all that it can tell. */
#pragma once

#include "memory_image.h"

/* Replaces `told` with a line for each thread, frame, variable and task. */
void fuzz_read_python(struct fuzz_image *image, enum pv_motion motion, struct pv_text *told);

/* The same through the whole pipeline, as `dump` does. False if it finds no Python. */
bool fuzz_dump_python(struct fuzz_image *image);
