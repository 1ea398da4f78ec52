/* What the doctor's checks found. All text here is untrusted until it is printed. */
#pragma once

#include <stdbool.h>

#include "base/array.h"
#include "base/error.h"

enum pv_check_result {
    PV_VERDICT_OK,
    PV_VERDICT_LIMITED, /* pitviper works without it, but does less */
    PV_VERDICT_FAILED,  /* pitviper cannot profile */
};

struct pv_finding {
    const char *check; /* its name; released, so it never changes */
    enum pv_check_result verdict;
    char *detail;
    char *remedy;           /* may be NULL */
    PV_ARRAY(char *) files; /* that the detail speaks of */
};

/* All zeros is empty. */
struct pv_findings {
    PV_ARRAY(struct pv_finding) list;
};

/* Each result is valid until the next finding is added. */
PV_PRINTF(3, 4)
struct pv_finding *pv_findings_pass(struct pv_findings *findings, const char *check,
                                    const char *format, ...);

/* Takes over `error`. */
struct pv_finding *pv_findings_fault(struct pv_findings *findings, const char *check,
                                     enum pv_check_result verdict, struct pv_error *error);

bool pv_findings_have_failure(const struct pv_findings *findings);
void pv_findings_release(struct pv_findings *findings);
