#include "host/kernel.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "base/alloc.h"
#include "target/procfs.h"

/* The inode of the first user namespace is the same on every kernel. */
#define FIRST_USER_NAMESPACE 0xEFFFFFFDU

enum {
    SETTING_SIZE_LIMIT = 32
};

static unsigned next_part(struct pv_cursor *text)
{
    uint64_t part;
    if (!pv_cursor_number(text, 10, &part))
        return 0;
    if (!pv_cursor_literal(text, "."))
        text->left = 0;
    return (unsigned)PV_MIN(part, UINT16_MAX);
}

static struct pv_kernel_version parse_dotted(const char *string)
{
    struct pv_cursor text = pv_cursor_over(string, strlen(string));
    struct pv_kernel_version version;
    version.major = next_part(&text);
    version.minor = next_part(&text);
    version.patch = next_part(&text);
    return version;
}

struct pv_kernel_version pv_kernel_parse_version(const char *release, const char *version)
{
    static const char mark[] = " Debian ";
    struct pv_kernel_version stated = parse_dotted(release);
    const char *package = strstr(version, mark);
    if (!package)
        return stated;
    package += strlen(mark);
    size_t epoch = strspn(package, "0123456789");
    struct pv_kernel_version real = parse_dotted(package + (package[epoch] == ':' ? epoch + 1 : 0));
    return real.major == stated.major && real.minor == stated.minor ? real : stated;
}

struct pv_kernel_version pv_kernel_version(void)
{
    struct utsname names = {0};
    uname(&names);
    return pv_kernel_parse_version(names.release, names.version);
}

int pv_kernel_setting(const char *name, int otherwise)
{
    PV_AUTO_FREE char *path = pv_sprintf("/proc/sys/kernel/%s", name);
    PV_AUTO(pv_text) text = {0};
    if (!pv_procfs_read(AT_FDCWD, path, SETTING_SIZE_LIMIT, &text))
        return otherwise;
    struct pv_cursor digits = pv_procfs_cursor(&text);
    int sign = pv_cursor_literal(&digits, "-") ? -1 : 1;
    uint64_t size;
    return pv_cursor_number(&digits, 10, &size) && size <= INT32_MAX ? sign * (int)size : otherwise;
}

bool pv_kernel_grants(unsigned capability)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capget, &header, sets) == 0 && CAP_TO_INDEX(capability) < PV_COUNT(sets) &&
           (sets[CAP_TO_INDEX(capability)].effective >> capability % 32 & 1);
}

bool pv_kernel_in_user_namespace(void)
{
    struct stat file;
    return stat("/proc/self/ns/user", &file) == 0 && file.st_ino != FIRST_USER_NAMESPACE;
}
