/* One piece of code, as bytecode or as machine code, and which function and line each part is of.
 *
 * It is read whole and once. Its fingerprint then tells whether it is still there. */
#pragma once

#include "runtime/node/functions.h"

#define PV_NODE_FINGERPRINT_SIZE 6

enum {
    PV_NODE_NOT_INLINED = -1,
    PV_NODE_INLINING_UNKNOWN = -2,
};

struct pv_node_position {
    int32_t line;     /* 0 if it is not known */
    int32_t inlining; /* an index, or one of the above */
};

struct pv_node_span {
    uint32_t offset; /* it lasts until the next */
    struct pv_node_position position;
};

struct pv_node_inlining {
    uint32_t name;
    struct pv_node_position call; /* in an earlier inlining, or in none */
};

enum pv_node_code_kind {
    PV_NODE_BYTECODE,
    PV_NODE_BASELINE,
    PV_NODE_OPTIMISED,
    PV_NODE_REGEXP,
    PV_NODE_STUB,
};

struct pv_node_code {
    enum pv_node_code_kind kind;
    pv_address start; /* of its instructions */
    uint32_t size;
    uint32_t frameless_size; /* baseline code starts with the call that sets up its frame */
    pv_node_value function;  /* its SharedFunctionInfo; 0 for a stub or a regular expression */
    pv_node_value bytecode;  /* 0 unless it is bytecode or baseline code */
    uint64_t script;         /* the key of its source */
    uint32_t name;
    PV_ARRAY(struct pv_node_span) spans;
    PV_ARRAY(struct pv_node_inlining) inlinings;

    /* Words of the process that change if it is moved or replaced. */
    struct {
        pv_address address;
        uint64_t value;
    } fingerprint[PV_NODE_FINGERPRINT_SIZE];
    size_t fingerprint_size;

    /* It was there at both of these times, and so in between. */
    int64_t since, until;
    int64_t tied_at;       /* the time of the last sample whose frame led to its function */
    pv_node_value closure; /* the last that was seen to be of its function */
};

void pv_node_code_free(struct pv_node_code *code);
PV_DEFINE_AUTO_PTR(pv_node_code)

/* Each returns NULL if the objects are not what they should be, or do not belong together. */
struct pv_node_code *pv_node_code_of_bytecode(struct pv_node_reader *reader, pv_node_value function,
                                              pv_node_value bytecode);

/* Baseline code does not say whose it is, so `function` is what its frame says. */
struct pv_node_code *pv_node_code_at(struct pv_node_reader *reader, pv_address pc,
                                     pv_node_value function);

/* With the same read, gives the SharedFunctionInfo that `closure` now leads to. */
bool pv_node_code_is_there(const struct pv_node_code *code, struct pv_node_heap *heap,
                           pv_node_value closure, pv_node_value *function);

struct pv_node_position pv_node_code_position(const struct pv_node_code *code, uint64_t offset);

/* Innermost first. */
void pv_node_code_add_places(const struct pv_node_code *code, const struct pv_node_names *names,
                             uint64_t offset, pv_code_places *places);
