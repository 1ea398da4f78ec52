#include "target/hang.h"

#include <string.h>

#include "base/cursor.h"
#include "base/scope.h"

/* Not all of them wait in every kernel. */
static const struct {
    const char *name;
    enum pv_hang hang;
} entries[] = {
    {"stat", PV_HANG_EXEC},        {"syscall", PV_HANG_EXEC},   {"stack", PV_HANG_EXEC},
    {"wchan", PV_HANG_EXEC},       {"auxv", PV_HANG_EXEC},      {"exe", PV_HANG_EXEC},
    {"root", PV_HANG_EXEC},        {"cwd", PV_HANG_EXEC},       {"fd", PV_HANG_EXEC},
    {"fdinfo", PV_HANG_EXEC},      {"ns", PV_HANG_EXEC},        {"maps", PV_HANG_MEMORY},
    {"map_files", PV_HANG_MEMORY}, {"smaps", PV_HANG_MEMORY},   {"cmdline", PV_HANG_MEMORY},
    {"environ", PV_HANG_MEMORY},   {"pagemap", PV_HANG_MEMORY}, {"mem", PV_HANG_MEMORY},
};

uint64_t pv_hang_key_of_entry(pid_t tid, const char *name)
{
    size_t length = strcspn(name, "/");
    for (size_t i = 0; i < PV_COUNT(entries); i++)
        if (*name == *entries[i].name && strncmp(name, entries[i].name, length) == 0 &&
            !entries[i].name[length])
            return pv_hang_key(tid, entries[i].hang);
    return 0;
}

uint64_t pv_hang_key_of_path(const char *path)
{
    struct pv_cursor rest = pv_cursor_over(path, strlen(path));
    uint64_t id;
    pv_cursor_literal(&rest, "/proc/");
    if (pv_cursor_number(&rest, 10, &id) && pv_cursor_literal(&rest, "/"))
        return pv_hang_key_of_entry((pid_t)id, (const char *)rest.next);
    return 0;
}
