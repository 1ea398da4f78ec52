/* The agent's state, as /healthz and /metrics give it. Any thread may ask. */
#pragma once

#include "agent/counters.h"
#include "agent/spool.h"
#include "base/text.h"

struct pv_metrics {
    const struct pv_agent_counters *counters;
    const struct pv_spool *spool;
    const char *engine;
};

/* Appends Prometheus's text format. */
void pv_metrics_describe(const struct pv_metrics *metrics, struct pv_text *text);

/* Whether samples are still being collected. A full disk or a receiver that is down is no illness,
 * as a restart would not cure it. */
bool pv_metrics_is_healthy(const struct pv_metrics *metrics);
