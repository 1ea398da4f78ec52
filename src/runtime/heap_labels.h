/* Labels say how one object refers to another, such as by an attribute. A holder's path is made of
 * them. They are interned, and their texts are the program's, so whoever shows one escapes it. */
#pragma once

#include "base/intern.h"

enum pv_label_style {
    PV_LABEL_PART,    /* adds nothing: the target is a part of the referrer, as its __dict__ is */
    PV_LABEL_CONTENT, /* the same, but the referrer is a mere box, so the target's type is shown */
    PV_LABEL_ITEM,    /* one of many that are not told apart: `text` is appended, as "[*]" */
    PV_LABEL_FIELD,   /* `text` is appended, as ".name" */
    PV_LABEL_OPAQUE,  /* the same, and nothing within the target is named */
    PV_LABEL_STEP,    /* `text` starts the path, or follows an arrow */
    PV_LABEL_INSIDE,  /* the same with the target's type, for a field without a name */
};

/* Compared bytewise, so it has no padding. The strings are ids, and 0 is the empty one. */
struct pv_heap_label {
    uint32_t style; /* enum pv_label_style */
    uint32_t text;
    /* Of a step: what comes after the fields that follow it, as in "local a.b in f (x.py:3)". */
    uint32_t tail, file;
    int32_t line;
};

/* The ids of those that every table starts with. */
enum {
    PV_AS_PART,
    PV_AS_CONTENT,
    PV_AS_ITEM,
    PV_AS_INSIDE,
    PV_AS_REST, /* opaque, for what lies too deep to be named */
};

struct pv_heap_labels {
    struct pv_intern strings, labels;
};

void pv_heap_labels_init(struct pv_heap_labels *labels);
void pv_heap_labels_release(struct pv_heap_labels *labels);

uint32_t pv_heap_labels_add_string(struct pv_heap_labels *labels, const char *string);
uint32_t pv_heap_labels_add(struct pv_heap_labels *labels, struct pv_heap_label label);

/* For one that has only a text. */
PV_PRINTF(3, 4)
uint32_t pv_heap_labels_printf(struct pv_heap_labels *labels, enum pv_label_style style,
                               const char *format, ...);

static inline const char *pv_heap_labels_string(const struct pv_heap_labels *labels, uint32_t id)
{
    return pv_intern_bytes(&labels->strings, id);
}

static inline const struct pv_heap_label *pv_heap_labels_get(const struct pv_heap_labels *labels,
                                                             uint32_t id)
{
    return pv_intern_bytes(&labels->labels, id);
}
