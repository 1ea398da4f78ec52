#include "base/watched/call.h"

#include <sys/syscall.h>

#include "base/watched/context.h"

PV_BARE bool pv_call_make(struct pv_call *call)
{
    const long *arguments = call->arguments;
    call->result = pv_context_syscall(arguments[0], arguments[1], arguments[2], arguments[3],
                                      arguments[4], arguments[5], call->number);
    if (atomic_exchange(&call->pending, 0))
        return true;
    if (call->gives_descriptor && call->result >= 0)
        pv_context_syscall(call->result, 0, 0, 0, 0, 0, SYS_close);
    call->has_returned = true;
    return false;
}

PV_BARE bool pv_call_give_up(struct pv_call *call, uint64_t pending)
{
    return atomic_compare_exchange_strong(&call->pending, &pending, 0);
}
