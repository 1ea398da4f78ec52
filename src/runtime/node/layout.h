/* Where V8 keeps what is read of it. Most is from its `v8dbg_` symbols, which differ in name from
 * one version to the next. What they leave out is in a row for each version. */
#pragma once

#include "runtime/node/bytecode_sizes.h"

/* Offsets are in bytes from the start of an object. A type that a version lacks is 0. */
struct pv_node_layout {
    struct {
        int32_t map, function_info, scope_info, script, debug_info, bytecode, interpreter_data;
        int32_t code, instructions, function_wrapper, feedback_vector, oddball;
    } types;
    struct {
        int32_t function_info;
    } closure;
    struct {
        int32_t data, scope_info, script, flags;
    } function;
    struct {
        int32_t first_variable; /* an index; the function's position comes before it, or last */
        int32_t flags_shift;
    } scope;
    struct {
        int32_t positions, data;
    } bytecode;
    struct {
        int32_t header_size; /* of the object that holds the instructions */
        int32_t data, positions, instructions, flags, size;
        int32_t baseline_kind, regexp_kind; /* the kinds after baseline are optimised */
        int32_t maglev_kind;                /* 0 where it is off by default */
    } code;
    struct {
        int32_t literals, id, function, inlinings; /* indexes */
    } deoptimisation;
    int32_t regexp_frame;        /* the type of frame, or 0 if such a frame has no marker */
    int32_t position_flag_bits;  /* below each code offset; 0 if its sign is the only flag */
    bool has_known_translations; /* needed where Maglev makes no table of positions */
    struct pv_node_bytecode_sizes bytecode_sizes;
};

/* False if the version is unknown, or was built with compressed pointers. */
bool pv_node_layout_read(const struct pv_image *image, struct pv_node_layout *layout);
