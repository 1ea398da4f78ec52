/* The survey by the eBPF engine.
 *
 * The program samples a process that it was not told of as a stranger, without the runtime's
 * frames, and wakes pitviper. So a process is looked at only once it has used a CPU. */
#pragma once

#include "sampler/survey.h"

extern const struct pv_survey_kind pv_survey_with_bpf;
