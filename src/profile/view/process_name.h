/* What every view calls a process, besides its pid. */
#pragma once

#include "base/text.h"
#include "profile/model/profile.h"

/* Its command line; failing that, its application, or the kernel's name for it. May be empty, and
 * is not escaped. */
const char *pv_process_name(const struct pv_profile *profile,
                            const struct pv_profile_process *process);

/* Appends " on HOST", " from SOURCE" or nothing. It is not escaped. */
void pv_process_add_whereabouts(const struct pv_profile *profile,
                                const struct pv_profile_process *process, struct pv_text *text);
