/* Finds the owner of a thing that does not record one, from what all threads show of themselves.
 *
 * It is the only thread that claims it, unless the code of another may have taken or released it
 * unseen. One that now waits for it casts no such doubt. */
#pragma once

#include "source/owners/pass.h"

/* For a wait in a runtime with PV_EVIDENCE_HOLDINGS or PV_EVIDENCE_SHARED. */
struct pv_wait_owner pv_claims_find_owner(struct pv_pass *pass, const struct pv_waiter *waiter);

/* The holding by which an inspected thread claims it first, or NULL. */
const struct pv_holding *pv_claims_find_holding(const struct pv_inspection *inspection,
                                                uint64_t key);
