/* Loads what `report`, `convert` and `diff` are given: files, or a window of the agent's folder. */
#pragma once

#include "cli/options/options.h"
#include "format/folder/window.h"

/* `paths` ends with NULL, and may be shortened, as each file counts once. `profile` is as for
 * pv_load(). Without a `window`, that of the settings is used. */
PV_MUST_CHECK struct pv_error *pv_inputs_load(char **paths, const struct pv_settings *settings,
                                              const struct pv_window *window,
                                              struct pv_profile *profile);
