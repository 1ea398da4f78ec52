/* The process that answers GET /healthz and GET /metrics. It is pitviper itself, run again under
 * another name, so it needs no second program and holds nothing of the agent's memory.
 *
 * It compares the start of a request with those two, asks the agent, and closes each connection
 * after one answer. It ends when the agent does. */
#pragma once

#include "base/error.h"

#define PV_HTTP_SERVER_NAME "pitviper-listen"

/* The descriptors that it is given. */
enum {
    PV_HTTP_SERVER_AGENT_FD, /* a socket of packets */
    PV_HTTP_SERVER_PORT_FD = 3,
};

/* Each is a packet of one byte. */
enum pv_http_server_message {
    PV_HTTP_SERVER_READY = 'r',   /* comes first, and gets no answer */
    PV_HTTP_SERVER_HEALTH = 'h',  /* gets one byte: 1 if the agent is healthy */
    PV_HTTP_SERVER_METRICS = 'm', /* gets their text */
};

PV_MUST_CHECK struct pv_error *pv_http_server_run(void);
