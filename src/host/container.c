#include "host/container.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "target/procfs.h"

enum {
    CGROUPS_LIMIT = 1 << 16 /* a path of 4 KB for each of a dozen controllers */
};

static bool is_hex_digit(char letter)
{
    return (letter >= '0' && letter <= '9') || (letter >= 'a' && letter <= 'f');
}

struct pv_container_id pv_container_parse_id(struct pv_cursor cgroups)
{
    struct pv_container_id id = {0}, run = {0};
    size_t length = 0;
    for (bool has_more = true; has_more;) {
        char letter = '\0';
        has_more = PV_CURSOR_GET(&cgroups, &letter);
        if (!is_hex_digit(letter)) {
            if (length == PV_CONTAINER_ID_LENGTH)
                id = run;
            length = 0;
        } else if (length++ < PV_CONTAINER_ID_LENGTH) {
            run.text[length - 1] = letter;
        }
    }
    return id;
}

struct pv_container_id pv_container_id_of(struct pv_process *process)
{
    PV_AUTO(pv_text) cgroups = {0};
    pv_process_read_entry(process, "cgroup", CGROUPS_LIMIT, &cgroups);
    return pv_container_parse_id(pv_procfs_cursor(&cgroups));
}

bool pv_container_has_own_namespace(struct pv_process *process, const char *kind)
{
    PV_AUTO_FREE char *entry = pv_sprintf("ns/%s", kind);
    PV_AUTO_FREE char *own_entry = pv_sprintf("/proc/self/%s", entry);
    PV_AUTO(pv_text) theirs = {0};
    PV_AUTO(pv_text) ours = {0};
    return pv_process_read_link(process, entry, &theirs) &&
           pv_procfs_read_link(AT_FDCWD, own_entry, &ours) &&
           strcmp(pv_text_string(&theirs), pv_text_string(&ours)) != 0;
}
