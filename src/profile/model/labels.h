/* The labels of samples, as in pprof: each is a key with a text or a number. A sample refers to its
 * whole set by one id, so a source that sees the same labels again can keep that id. */
#pragma once

#include "base/text.h"
#include "profile/model/profile.h"

enum {
    PV_MOST_LABELS = 32, /* in a set */
    /* Bytes. A longer key, unit or text is cut, and ends in "...". */
    PV_LONGEST_LABEL_KEY = 128,
    PV_LONGEST_LABEL_TEXT = 1024,
};

/* Compared bytewise, so it has no padding. */
struct pv_label {
    pv_string_id key;
    pv_string_id text; /* 0 if the label is a number */
    pv_string_id unit; /* of a number; may be empty */
    uint32_t zero;
    int64_t number;
};

/* A set that is being put together or read. A key may occur more than once. */
struct pv_labels {
    size_t count;
    struct pv_label items[PV_MOST_LABELS];
};

/* False if the set has no room for it. */
bool pv_labels_add(struct pv_labels *labels, struct pv_label label);

/* The id of the set, whatever its order. A set that is new to a full profile becomes the one label
 * "labels", with the text [profile full]. */
pv_label_set_id pv_labels_intern(struct pv_profile *profile, const struct pv_labels *labels);

/* Labels of one key lie together. */
struct pv_labels pv_labels_get(const struct pv_profile *profile, pv_label_set_id id);

/* Appends the label's text, or its number. It is not escaped. */
void pv_labels_spell(const struct pv_profile *profile, const struct pv_label *label,
                     struct pv_text *text);

/* Whether any sample has a label with this key. */
bool pv_labels_have_key(const struct pv_profile *profile, const char *key);
