/* Finds the Ruby thread that an OS thread runs, from outside. */
#pragma once

#include "runtime/ruby/instance.h"

/* Renews the thread's `state`, and leaves the reader at its innermost frame. */
enum pv_attach_state pv_ruby_bind(struct pv_ruby *self, struct pv_ruby_thread *thread);

/* Whether the Ruby thread that it was last seen to run is still its own. If so, the reader has
 * identified that thread. */
bool pv_ruby_binding_holds(struct pv_ruby *self, const struct pv_ruby_thread *thread);
