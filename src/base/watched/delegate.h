/* Has another thread make a call, for a watched thread that must not be left stuck in it. */
#pragma once

#include "base/watched/call.h"

/* False if it was given up. If no thread can be started, the caller makes the call itself. */
bool pv_delegate_call(struct pv_call *call, uint64_t serial, int64_t timeout);
