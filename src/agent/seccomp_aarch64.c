#include <linux/audit.h>

#include "agent/seccomp.h"

const unsigned pv_seccomp_architecture = AUDIT_ARCH_AARCH64;
