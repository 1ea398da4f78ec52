#include "runtime/node/translations.h"

enum {
    LAST_INTERPRETED_FRAME = 1,
    LAST_FRAME = 10,
    BEGIN = 14,
    BEGIN_WITH_FEEDBACK = 15,
    /* Repeats some operations of the basis, an earlier translation, from the same index. A byte
     * above this opcode is short for it, and has the count. */
    REPEAT = 44,

    OPERATION_LIMIT = 4096,
};

/* By opcode. */
static const char operand_counts[REPEAT + 1] = "64332134333" /* frames */
                                               "100331110"
                                               "11111111111111111"
                                               "01111121";

struct operation {
    uint8_t opcode;
    uint64_t operands[2]; /* the first ones */
};

static bool is_begin(uint8_t opcode)
{
    return opcode == BEGIN || opcode == BEGIN_WITH_FEEDBACK;
}

static bool next(struct pv_cursor *bytes, struct operation *operation)
{
    uint8_t opcode;
    if (!PV_CURSOR_GET(bytes, &opcode))
        return false;
    if (opcode > REPEAT) {
        *operation = (struct operation){REPEAT, {opcode - (REPEAT + 1U)}};
        return true;
    }
    *operation = (struct operation){.opcode = opcode};
    for (int i = 0; i < operand_counts[opcode] - '0'; i++) {
        uint64_t ignored;
        if (!pv_cursor_varint(bytes, i < 2 ? &operation->operands[i] : &ignored))
            return false;
    }
    return true;
}

/* The sign is the lowest bit. */
static int32_t signed_value(uint64_t operand)
{
    int32_t size = (int32_t)(operand >> 1 & INT32_MAX);
    return operand & 1 ? -size : size;
}

static bool take(const struct operation *operation, struct pv_node_translation *translation,
                 int32_t *frames_left)
{
    *frames_left -= operation->opcode <= LAST_FRAME;
    if (operation->opcode > LAST_INTERPRETED_FRAME)
        return !is_begin(operation->opcode) && operation->opcode != REPEAT;
    if (translation->count == PV_NODE_TRANSLATED_LIMIT)
        return false;
    translation->frames[translation->count++] = (struct pv_node_translated_frame){
        signed_value(operation->operands[0]), signed_value(operation->operands[1])};
    return true;
}

bool pv_node_translation_decode(struct pv_cursor all, size_t offset,
                                struct pv_node_translation *translation)
{
    struct pv_cursor own = all, basis = all;
    struct operation operation, earlier;
    if (!pv_cursor_skip(&own, offset) || !next(&own, &operation) || !is_begin(operation.opcode) ||
        !pv_cursor_skip(&basis, offset - operation.operands[0]) || !next(&basis, &earlier))
        return false;
    int32_t frames_left = signed_value(operation.operands[1]);
    uint64_t repeats = 0;
    translation->count = 0;
    for (int i = 0; frames_left > 0 && i < OPERATION_LIMIT; i++) {
        if (!repeats && !next(&own, &operation))
            return false;
        if (!repeats && operation.opcode == REPEAT)
            repeats = operation.operands[0];
        bool has_earlier = next(&basis, &earlier);
        if ((repeats && !has_earlier) ||
            !take(repeats ? &earlier : &operation, translation, &frames_left))
            return false;
        repeats -= repeats > 0;
    }
    return frames_left == 0 && translation->count;
}
