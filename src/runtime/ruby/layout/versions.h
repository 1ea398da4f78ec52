/* The release series of CRuby whose layouts are known. */
#pragma once

#include <stdbool.h>

#include "runtime/ruby/layout/layout.h"

#define PV_RUBY_VERSIONS "3.1 to 3.4 and 4.0"

/* NULL for any other. */
const struct pv_ruby_layout *pv_ruby_layout_of(int major, int minor, bool uses_glibc);
