/* The user who ran pitviper through sudo. */
#pragma once

#include <stdbool.h>

#include "format/io/output.h"

/* False unless pitviper is root on behalf of someone else. */
bool pv_sudo_user_find(struct pv_owner *sudo_user);

/* In a child that is about to call exec: takes that user's ids, groups and home for good. Sets
 * errno on failure. */
PV_MUST_CHECK bool pv_sudo_user_become(const struct pv_owner *sudo_user);
