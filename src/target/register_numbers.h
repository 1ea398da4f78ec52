/* The DWARF register numbers of the CPU that pitviper is built for. It needs no libc, so that BPF
 * programs can include it. */
#pragma once

#if defined(__aarch64__)
#include "target/registers_aarch64.h"
#else
#include "target/registers_x86_64.h"
#endif
