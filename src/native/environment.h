/* Reads chosen variables from the environment of a process or a core, and keeps no others.
 *
 * It follows libc's `environ`, as /proc/PID/environ lacks what the program has set since its start,
 * and is overwritten by setproctitle. That file serves only where the symbol is not exported. */
#pragma once

#include "target/process.h"

#define PV_NO_NUMBER (-1)

/* Sets each of `numbers` to its variable's value if that is a whole number from 0 to INT32_MAX, and
 * else to PV_NO_NUMBER. A name has at most 32 bytes. */
void pv_environment_read_numbers(struct pv_process *process, const char *const *names, size_t count,
                                 int32_t *numbers);
