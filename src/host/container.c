#include "host/container.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"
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

enum {
    KNOWN_LIMIT = 2048, /* under 2 MB, and several times what a node runs at once */
};

/* Names are read again at growing intervals: a runtime may write its file after the container's
 * first process starts, and a container can be renamed. */
#define FIRST_GAP (100 * PV_MILLISECOND)
#define LONGEST_GAP (300 * PV_SECOND)

struct known {
    struct pv_container container;
    int64_t next_reading, gap;
};

struct pv_error *pv_containers_open(struct pv_containers *containers, const char *host_root)
{
    containers->root = open(host_root ?: "/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    containers->is_open = containers->root >= 0;
    if (containers->is_open)
        return NULL;
    return pv_error_remedy(pv_error_errno(errno, "cannot open '%s'", host_root ?: "/"),
                           "give --host-root the directory that holds the host's run and var");
}

/* systemd puts a user's own containers below user-UID.slice. */
static uid_t owner_of(struct pv_cursor cgroups)
{
    uint64_t user;
    for (struct pv_cursor part; pv_cursor_until(&cgroups, '/', &part);)
        if (pv_cursor_literal(&part, "user-") && pv_cursor_number(&part, 10, &user))
            return (uid_t)user;
    return 0;
}

/* containerd's own client takes any word for an id, and makes the cgroup /NAMESPACE/ID. */
static struct pv_container_id find_plain_id(int root, struct pv_cursor cgroups)
{
    struct pv_container_id id = {0};
    for (struct pv_cursor line, name, space; pv_cursor_until(&cgroups, '\n', &line);) {
        if (!pv_cursor_after_last(&line, '/', &name) || name.left >= sizeof(id.text) ||
            !pv_cursor_after_last(&line, '/', &space) ||
            pv_cursor_literal_at_end(&space, ".slice") || pv_cursor_literal(&space, ".."))
            continue;
        PV_AUTO_FREE char *task = pv_sprintf("%.*s/%.*s", (int)space.left, (const char *)space.next,
                                             (int)name.left, (const char *)name.next);
        if (pv_container_files_have_task(root, task))
            pv_cursor_read(&name, id.text, name.left);
        break;
    }
    return id;
}

static void forget_all(struct pv_containers *containers)
{
    size_t position = 0;
    for (const struct pv_map_entry *entry; (entry = pv_map_next(&containers->known, &position));)
        free((void *)(uintptr_t)entry->value);
    pv_map_clear(&containers->known);
}

/* The owner is part of the key, so that no user's files can name another's container. */
static struct known *remember(struct pv_containers *containers, const struct pv_container_id *id,
                              uid_t owner)
{
    uint64_t key = pv_hash_pair(pv_hash_bytes(id->text, strlen(id->text), pv_hash_secret()), owner);
    struct known *known = pv_map_pointer(&containers->known, key);
    if (known)
        return known;
    if (containers->known.count >= KNOWN_LIMIT)
        forget_all(containers);
    known = PV_NEW(struct known);
    known->container.id = *id;
    pv_map_set_pointer(&containers->known, key, known);
    return known;
}

const struct pv_container *pv_containers_find_by_cgroups(struct pv_containers *containers,
                                                         struct pv_cursor cgroups, int64_t now)
{
    struct pv_container_id id = pv_container_parse_id(cgroups);
    int short_length = *id.text ? PV_CONTAINER_SHORT_ID_LENGTH : PV_CONTAINER_ID_LENGTH;
    if (!*id.text)
        id = find_plain_id(containers->root, cgroups);
    if (!*id.text)
        return NULL;
    uid_t owner = owner_of(cgroups);
    struct known *known = remember(containers, &id, owner);
    struct pv_container_names *names = &known->container.names;
    if (now >= known->next_reading) {
        bool is_named = pv_container_files_read(containers->root, id.text, owner, names);
        known->gap = is_named ? LONGEST_GAP : PV_MIN(known->gap * 2 + FIRST_GAP, LONGEST_GAP);
        known->next_reading = now + known->gap;
    }
    if (!*names->name)
        snprintf(names->name, sizeof(names->name), "%.*s", short_length, id.text);
    return &known->container;
}

const struct pv_container *pv_containers_find(struct pv_containers *containers,
                                              struct pv_process *process)
{
    PV_AUTO(pv_text) cgroups = {0};
    pv_process_read_entry(process, "cgroup", PV_CGROUPS_LIMIT, &cgroups);
    return pv_containers_find_by_cgroups(containers, pv_procfs_cursor(&cgroups), pv_clock_now());
}

void pv_containers_release(struct pv_containers *containers)
{
    forget_all(containers);
    pv_map_release(&containers->known);
    if (containers->is_open)
        close(containers->root);
    containers->is_open = false;
}
