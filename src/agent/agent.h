/* Profiles a host, interval after interval, and hands each interval's profile to its consumers. */
#pragma once

#include "agent/options.h"
#include "base/error.h"

/* Returns after the one interval or, if it is continuous, when a signal asks for the end or all the
 * chosen processes have ended. Fails if it cannot start, or the last interval was not delivered. */
PV_MUST_CHECK struct pv_error *pv_agent_run(const struct pv_agent_options *options);
