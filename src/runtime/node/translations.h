/* Decodes a frame translation: the interpreted frames that a deoptimisation at one place would
 * make.
 *
 * It has the opcodes of V8 13.6. */
#pragma once

#include "base/cursor.h"

#define PV_NODE_TRANSLATED_LIMIT 32

struct pv_node_translation {
    struct pv_node_translated_frame {
        int32_t bytecode_offset;
        int32_t function;               /* an index among the literals */
    } frames[PV_NODE_TRANSLATED_LIMIT]; /* outermost first */
    size_t count;
};

/* Of the translation at `offset` in `all`. False unless it has as many frames as it says. */
bool pv_node_translation_decode(struct pv_cursor all, size_t offset,
                                struct pv_node_translation *translation);
