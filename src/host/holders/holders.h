/* Finds the process that a blocked thread waits for, by what /proc tells: the holder of a file
 * lock, the other end of a pipe, or a child.
 *
 * Each search gives a pid only if there is exactly one such process, and else 0. */
#pragma once

#include "host/holders/open_files.h"
#include "target/threads.h"
#include "target/waits/request.h"

/* For a request for a file lock. /proc/locks is not used: reading it holds up all locking on the
 * host, and it names processes that have long closed the file. */
pid_t pv_holder_of_lock(struct pv_open_files *files, struct pv_process *process,
                        const struct pv_request *request);

/* For a request to read, write or poll: whether it is for pipes alone. Appends their names. */
bool pv_request_names_pipes(struct pv_process *process, pid_t tid, const struct pv_request *request,
                            struct pv_text *names);

/* For such a request. It may be the process itself. The pids in `ignored` do not count. */
pid_t pv_holder_of_pipes(struct pv_open_files *files, struct pv_process *process,
                         const struct pv_request *request, const struct pv_map *ignored);

/* For a request for a child. */
pid_t pv_awaited_child(const struct pv_threads *threads, const struct pv_request *request);
