/* Reads what one PyPy process has put out, and hands its stacks to the threads that were asked. */
#pragma once

#include "format/vmprof/stack.h"
#include "runtime/pypy/instance.h"
#include "source/signal/requests.h"

/* Set `requests`, whose target has a pv_pypy_instance, and leave the rest zero. */
struct pv_answers {
    struct pv_signal_requests requests;
    struct pv_vmprof_dialect dialect;
    struct pv_vmprof_stack decoded;
    struct pv_runtime_stack stack;
    bool is_damaged;
};

/* It works after the process has ended too. */
void pv_answers_collect(struct pv_answers *answers);

/* Counts the answers that have not come as `loss`. */
void pv_answers_end(struct pv_answers *answers, enum pv_loss loss);
