/* What every output says of a profile's memory, from the summaries of all its processes. */
#pragma once

#include "base/text.h"
#include "profile/model/profile.h"

/* The texts are whole sentences, or empty. They are not escaped. */
struct pv_memory_findings {
    PV_ARRAY(struct pv_grown_type) types; /* most bytes first */
    struct pv_text types_title;           /* this one ends without a stop */
    struct pv_text kill;                  /* for want of memory */
    struct pv_text basis;                 /* what the growth adds up to, unless it is net */
    struct pv_text limitation;
    struct pv_text advice;
};

void pv_memory_findings_init(struct pv_memory_findings *findings, const struct pv_profile *profile);
void pv_memory_findings_release(struct pv_memory_findings *findings);

/* In bytes: the 95% margin of error of a sum of growth, from the sum of its variances. */
double pv_memory_margin(uint64_t variance);
