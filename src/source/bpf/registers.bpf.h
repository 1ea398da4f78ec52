/* The registers that a thread has in user space, as the kernel saved them. */
#pragma once

#if defined(__aarch64__)
#include "source/bpf/registers_aarch64.bpf.h"
#else
#include "source/bpf/registers_x86_64.bpf.h"
#endif
