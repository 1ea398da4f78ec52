/* Makes one stack of a capture's frames: the runtime's, the native ones, the kernel's, and the
 * markers between them. */
#pragma once

#include "resolve/resolver.h"

/* Sets the `stack`, which is an unresolved one if it has to wait for names. */
void pv_resolver_compose(struct pv_resolver *resolver, const struct pv_capture *capture,
                         struct pv_resolved *resolved);

/* Whether waits for the GIL are marked. Not in a dump, whose frames other programs parse. */
bool pv_resolver_follows_waits(const struct pv_resolver *resolver);
