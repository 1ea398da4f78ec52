/* Finds the reader of a full pipe that several processes have open, as those that share a
 * multiprocessing.Queue do. One whose threads all wait behind the writer cannot read. */
#pragma once

#include "source/owners/pass.h"

/* For a dump, once all other owners have been sought. */
void pv_full_pipes_find_readers(struct pv_pass *pass);
