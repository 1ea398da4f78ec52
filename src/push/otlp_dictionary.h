/* The ProfilesDictionary of an OTLP request. Each entry is written when it is first needed, and the
 * calls give its index. */
#pragma once

#include "base/text.h"
#include "profile/view/captions.h"

enum {
    PV_OTLP_TABLE_COUNT = 8 /* by field number */
};

struct pv_otlp_dictionary {
    const struct pv_profile *profile;
    struct pv_text fields; /* the result */
    struct pv_intern tables[PV_OTLP_TABLE_COUNT];
    struct pv_map locations;     /* by frame */
    struct pv_captions captions; /* of linked stacks */
};

void pv_otlp_dictionary_init(struct pv_otlp_dictionary *dictionary,
                             const struct pv_profile *profile);
void pv_otlp_dictionary_release(struct pv_otlp_dictionary *dictionary);

uint32_t pv_otlp_dictionary_string(struct pv_otlp_dictionary *dictionary, const char *string);
uint32_t pv_otlp_dictionary_stack(struct pv_otlp_dictionary *dictionary, pv_stack_id stack);

/* The link to the trace and span that the labels name; 0 if they name none. */
uint32_t pv_otlp_dictionary_link(struct pv_otlp_dictionary *dictionary, pv_label_set_id labels);

/* Appends the indexes of the attributes that tell a total's other labels and its linked stack. */
void pv_otlp_dictionary_put_attributes(struct pv_otlp_dictionary *dictionary,
                                       const struct pv_total *total, struct pv_text *out);

/* Appends an AnyValue that holds a string. */
void pv_otlp_put_value(struct pv_text *out, uint32_t field, const char *string);
