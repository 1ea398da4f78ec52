/* The call tree: a profile's samples, merged by the captions of their stacks.
 *
 * Nodes lie in the order of a depth-first walk, with siblings sorted by text. So one loop visits
 * a tree of any depth, and the order does not depend on that of the samples. */
#pragma once

#include "profile/view/captions.h"

struct pv_node {
    pv_caption_id caption;
    uint32_t depth; /* 0 for the root, "all", which is the first node and always there */
    uint32_t end;   /* the index after its last descendant */
    uint64_t own;   /* samples that end here; none ends at the root */
    uint64_t total; /* those and its descendants' */
};

struct pv_tree {
    PV_ARRAY(struct pv_node) nodes;
};

#define PV_ANY_DEPTH UINT32_MAX

/* A stack of more than `most_frames` (at least 4) keeps both ends, around "[frames folded]".
 * A sample with nothing to show goes under "[no frames]". */
void pv_tree_build(struct pv_tree *tree, struct pv_captions *captions, uint32_t most_frames);
/* The same nodes, but only the totals from the index `first` up to `end` are counted in them. */
void pv_tree_build_counting(struct pv_tree *tree, struct pv_captions *captions,
                            uint32_t most_frames, size_t first, size_t end);
void pv_tree_release(struct pv_tree *tree);
