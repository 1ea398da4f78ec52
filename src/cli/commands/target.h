/* What the commands that read processes make of their options. */
#pragma once

#include "cli/options/options.h"

/* Completes `settings->record` with what to sample and how, or says which options contradict.
 * `words` are the program to launch, if there are any. */
PV_MUST_CHECK struct pv_error *pv_target_settle(struct pv_settings *settings, char **words);

/* For `dump` and `heap`, which read processes that exist, or a core. */
PV_MUST_CHECK struct pv_error *pv_target_check_existing(const struct pv_settings *settings,
                                                        char **words);
