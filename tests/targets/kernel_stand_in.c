/* Preloaded, it has uname() give $KERNEL_RELEASE and $KERNEL_VERSION. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

int uname(struct utsname *name)
{
    int result = (int)syscall(SYS_uname, name);
    snprintf(name->release, sizeof(name->release), "%s", getenv("KERNEL_RELEASE") ?: "");
    snprintf(name->version, sizeof(name->version), "%s", getenv("KERNEL_VERSION") ?: "");
    return result;
}
