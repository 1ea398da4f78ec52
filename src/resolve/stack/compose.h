/* Makes one stack of a capture's frames: the runtime's, the native ones, the kernel's, and the
 * markers between them. */
#pragma once

#include "resolve/identities.h"
#include "resolve/resolver.h"

/* Leaves the stack in the notes, or an unresolved stack of it if it has to wait for names. */
void pv_resolver_compose(struct pv_resolver *resolver, const struct pv_capture *capture,
                         struct pv_thread_notes *notes);

/* Whether waits for the GIL are marked. Not in a dump, whose frames other programs parse. */
bool pv_resolver_follows_waits(const struct pv_resolver *resolver);
