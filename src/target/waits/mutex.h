/* Recognises one of glibc's pthread mutexes behind a futex, and reads its owner. An ordinary one of
 * musl's records none. */
#pragma once

#include "target/waits/request.h"

/* False unless the futex is that of a locked mutex. `owner` is 0 for one that processes may share,
 * as its id may then be of any PID namespace. */
bool pv_mutex_read(struct pv_process *process, const struct pv_request *futex, pv_inner_tid *owner);
