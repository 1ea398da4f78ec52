/* The registers that a thread has in user space, as the kernel saved them. */
#pragma once

#if defined(__aarch64__)
#include "engine/bpf/registers_aarch64.bpf.h"
#else
#include "engine/bpf/registers_x86_64.bpf.h"
#endif
