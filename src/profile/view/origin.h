/* Classifies a frame, for its colour: the user's code, a package, the standard library, native
 * code or the kernel. The first three are a guess from the file's path, which the run's
 * `my_code` overrides. */
#pragma once

#include "profile/model/profile.h"

enum pv_origin {
    PV_ORIGIN_PROGRAM,
    PV_ORIGIN_PACKAGE, /* installed, as in site-packages */
    PV_ORIGIN_STANDARD_LIBRARY,
    PV_ORIGIN_NATIVE,
    PV_ORIGIN_KERNEL,
    PV_ORIGIN_MARKER,
    PV_ORIGIN_GROUP, /* no frame, but a thread, a process or the whole profile */
    PV_ORIGIN_COUNT,
};

enum pv_origin pv_origin_of(const struct pv_profile *profile, const struct pv_frame *frame);

/* Whether `my_code` names the installed package of some frame. */
bool pv_origin_finds_my_code(const struct pv_profile *profile);
