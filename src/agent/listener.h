/* The agent's side of --listen: it binds the port, and keeps a process without privileges running
 * that serves it (agent/http_server.h). The agent accepts no connection. It reads one byte from
 * that process for each request, and answers on a thread of its own. */
#pragma once

#include "agent/metrics.h"

struct pv_listener;

/* `address` is PORT (on loopback), :PORT (on every address, IPv4 and IPv6), IPV4:PORT or
 * [IPV6]:PORT. `user` is whom root runs the process as. Requests wait until the start. */
PV_MUST_CHECK struct pv_error *pv_listener_open(const char *address, uid_t user,
                                                struct pv_listener **listener);

/* `metrics` is copied. */
PV_MUST_CHECK struct pv_error *pv_listener_start(struct pv_listener *listener,
                                                 const struct pv_metrics *metrics);

void pv_listener_free(struct pv_listener *listener);
PV_DEFINE_AUTO_PTR(pv_listener)
