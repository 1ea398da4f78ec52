/* The name by which outputs call a source file: its short name, with as many more folders as it
 * takes to tell it from the profile's other files. So users/views.py and orders/views.py differ,
 * also where neither folder is a package.
 *
 * Labels are worked out when one is first asked for, for all the files that the profile has by
 * then, and never change. Asking counts as reading the profile, but only one thread may do so. */
#pragma once

#include "profile/model/profile.h"

/* For a frame that has a file. The text lasts as long as the profile. */
const char *pv_file_labels_get(const struct pv_profile *profile, const struct pv_frame *frame);

/* Before any label is asked for: says that `file` is `twin` in another place, so it has that one's
 * label. `ending` is the end of the twin's path that they share, in the profile's string. */
void pv_file_labels_unite(struct pv_profile *profile, pv_string_id file, pv_string_id twin,
                          const char *ending);

/* For pv_profile_init() and pv_profile_release(). The second accepts NULL. */
struct pv_file_labels *pv_file_labels_new(void);
void pv_file_labels_free(struct pv_file_labels *labels);
