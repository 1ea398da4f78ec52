/* The summary's line on native threads. */
#pragma once

#include <stdio.h>

#include "profile/model/profile.h"

/* Prints nothing if they hardly ran. */
void pv_worker_share_print(FILE *out, const struct pv_profile *profile);
