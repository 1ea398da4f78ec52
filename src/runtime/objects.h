/* The part of a runtime that reads the program's objects: the variables of a stack's frames. */
#pragma once

#include <stdbool.h>

#include "base/text.h"
#include "runtime/runtime.h"

struct pv_runtime_local {
    uint32_t frame; /* counted from the leaf */
    bool is_argument;
    pv_address address; /* of its value; 0 if that could not be read */
    size_t name, value; /* where these strings start in the text */
};

/* All zeros is empty. */
struct pv_runtime_locals {
    size_t value_size; /* the caller's request: about how many bytes a value may take */
    PV_ARRAY(struct pv_runtime_local) list; /* by frame, and in each the arguments first */
    struct pv_text text;
    size_t work;
    uint32_t frames_read; /* the work is bounded, so the frames nearest the root may be left out */
};

static inline void pv_runtime_locals_clear(struct pv_runtime_locals *locals)
{
    locals->list.count = locals->work = locals->frames_read = 0;
    pv_text_cut(&locals->text, 0);
}

static inline void pv_runtime_locals_release(struct pv_runtime_locals *locals)
{
    PV_ARRAY_RELEASE(&locals->list);
    pv_text_release(&locals->text);
}

struct pv_runtime_objects {
    /* Fills `locals` for the frames of the walk that was just made. Unless the thread `is_still`
     * from before that walk until after this call, they have names but no values. */
    void (*read_locals)(struct pv_runtime *runtime, bool is_still,
                        struct pv_runtime_locals *locals);
};
