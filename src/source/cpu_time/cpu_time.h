/* The survey that does without eBPF.
 *
 * Plain perf events say which threads use the CPUs, and give the stacks of native programs. Where
 * they are refused, CPU clocks say the first, and native programs have no stacks. Either way the
 * remote engine reads the interpreters. */
#pragma once

#include "sampler/survey.h"

extern const struct pv_survey_kind pv_survey_without_bpf;
