#include "host/container.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "target/procfs.h"

static bool is_hex_digit(char letter)
{
    return (letter >= '0' && letter <= '9') || (letter >= 'a' && letter <= 'f');
}

/* CRI-O and Podman give a container's monitor a cgroup that is named after the container. */
static bool is_of_monitor(struct pv_cursor text, size_t offset)
{
    text.left = offset;
    return pv_cursor_literal_at_end(&text, "conmon-");
}

struct pv_container_id pv_container_parse_id(struct pv_cursor cgroups)
{
    struct pv_container_id id = {0}, run = {0};
    struct pv_cursor rest = cgroups;
    for (size_t offset = 0, length = 0; offset <= cgroups.left; offset++) {
        char letter = '\0';
        PV_CURSOR_GET(&rest, &letter);
        if (!is_hex_digit(letter)) {
            if (length == PV_CONTAINER_ID_LENGTH && !is_of_monitor(cgroups, offset - length))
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
    pv_process_read_entry(process, "cgroup", PV_CGROUPS_LIMIT, &cgroups);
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
