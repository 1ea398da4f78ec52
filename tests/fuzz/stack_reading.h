/* Reads the stacks of whichever runtime is in an image, through its walker or its hook. */
#pragma once

#include "memory_image.h"

/* Replaces `told` with a line for each thread and frame. A hook takes a thread that is moving for
 * one that was interrupted, and not for one in a call. */
void fuzz_read_stacks(struct fuzz_image *image, enum pv_motion motion, struct pv_text *told);
