/* For `diff`: finds which source files of two profiles are one file in two places, as in two
 * checkouts or two virtual environments.
 *
 * Files are paired by the longest end that their paths share, which must hold their short names.
 * What is left of the two paths are the roots of the two trees. A pair that shares only its base
 * name is doubted if that is ambiguous, or if its roots lie within trees that are paired already:
 * then it is users/views.py on one side and orders/views.py on the other. */
#pragma once

#include "profile/model/profile.h"

/* The totals before the index `border` are one profile's, and the rest the other's. Each pair gets
 * one label (profile/model/file_labels.h). */
void pv_checkouts_unite(struct pv_profile *both, size_t border);
