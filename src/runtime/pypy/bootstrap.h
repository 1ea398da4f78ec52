/* Hands bootstrap.py to a PyPy that is about to start, and holds it back until it can be sampled.
 */
#pragma once

#include <signal.h>

#include "base/error.h"
#include "runtime/pypy/command.h"

#define PV_PYPY_SIGNAL SIGURG         /* which a thread answers with its stack */
#define PV_PYPY_OWN_FILE "<pitviper>" /* of the bootstrap's code */

/* All zeros can be released. */
struct pv_pypy_bootstrap {
    bool is_open;
    int gate, far_end; /* `gate` becomes readable once PyPy waits at it, or has ended */
    int output;        /* the number of the descriptor to which PyPy will write */
};

/* Changes `command` to run it. The next child to be started must be that command. */
PV_MUST_CHECK struct pv_error *pv_pypy_bootstrap_open(struct pv_pypy_bootstrap *bootstrap,
                                                      struct pv_pypy_command *command,
                                                      bool follows_forks);

void pv_pypy_bootstrap_note_start(struct pv_pypy_bootstrap *bootstrap);

/* Once `gate` is readable: whether PyPy waits, rather than having ended. */
bool pv_pypy_bootstrap_has_arrived(const struct pv_pypy_bootstrap *bootstrap);

/* Lets the program begin. */
void pv_pypy_bootstrap_release(struct pv_pypy_bootstrap *bootstrap);
