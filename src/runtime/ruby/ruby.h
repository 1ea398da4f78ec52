/* CRuby, from 3.1. docs/reference/ruby.md says how it is read. */
#pragma once

#include "runtime/runtime.h"

extern const struct pv_runtime_kind pv_ruby_runtime;
