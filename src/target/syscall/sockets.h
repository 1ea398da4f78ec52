/* Describes a socket by its inode, from /proc/PID/net/{tcp,udp,unix} and their IPv6 forms. */
#pragma once

#include "base/map.h"
#include "target/process.h"

/* Appends, say, "tcp 127.0.0.1:41230 -> 127.0.0.1:5432" or "unix /run/app.sock". False if the
 * socket is of another kind, or has no address. */
bool pv_sockets_describe(struct pv_process *process, uint64_t inode, struct pv_text *text);

/* Whether one of the sockets, which are the keys, waits for any client: it listens, or is a UDP
 * socket without a peer. */
bool pv_sockets_any_listens(struct pv_process *process, const struct pv_map *inodes);
