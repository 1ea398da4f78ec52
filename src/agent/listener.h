/* Answers GET /healthz and GET /metrics on a thread of its own.
 *
 * It runs in a privileged process, so it understands next to nothing: it compares the start of a
 * request with those two, and closes each connection after one answer. */
#pragma once

#include "agent/metrics.h"

struct pv_listener;

/* `address` is PORT (on loopback), :PORT (on every interface), IPV4:PORT or [IPV6]:PORT. */
PV_MUST_CHECK struct pv_error *pv_listener_open(const char *address, struct pv_listener **listener);

/* `metrics` is copied. */
PV_MUST_CHECK struct pv_error *pv_listener_start(struct pv_listener *listener,
                                                 const struct pv_metrics *metrics);

void pv_listener_free(struct pv_listener *listener);
PV_DEFINE_AUTO_PTR(pv_listener)
