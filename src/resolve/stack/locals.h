/* Enters a stack's variables into the profile. */
#pragma once

#include "profile/model/profile.h"
#include "runtime/objects.h"

struct pv_locals pv_locals_enter(struct pv_profile *profile, const struct pv_runtime_locals *read);
