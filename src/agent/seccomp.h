/* Leaves the calling thread only the system calls that are listed. Any other fails with EPERM. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* It must have no_new_privs set. False, with errno, if the kernel has no such filters. */
bool pv_seccomp_allow_only(const unsigned *calls, size_t count);

/* This CPU's AUDIT_ARCH_*. Calls by another convention have other numbers. */
extern const unsigned pv_seccomp_architecture;
