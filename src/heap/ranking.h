/* Chooses what to show of the groups: a list of holders, each as deep as still explains its bytes,
 * and the tree without its smallest branches. */
#pragma once

#include "heap/paths.h"

/* Fills in the snapshot's `holders` and `tree`, from groups that were summed. */
void pv_ranking_fill(struct pv_holder_paths paths, struct pv_heap_snapshot *snapshot);
