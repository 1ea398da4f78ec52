/* Reads a thread while ptrace holds it: for --blocking, or where nothing else gives its registers
 * or the values of its locals. */
#pragma once

#include "source/remote/attempt.h"

/* False if the thread was not paused, as that might cut a system call short or is refused. The
 * attempt can then go on in another way. Says once, beforehand, that threads may be paused. */
bool pv_paused_read(struct pv_attempt *attempt, enum pv_loss *loss);
