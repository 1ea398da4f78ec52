#include "target/memory/mappings.h"

#include <errno.h>
#include <sys/sysmacros.h>

#include "target/core/core.h"
#include "target/fs/network_mounts.h"
#include "target/procfs.h"

/* Room for several times the kernel's default limit of 65,530 mappings. */
#define MAPS_LIMIT ((size_t)64 << 20)

static const char deleted_suffix[] = " (deleted)";

static bool parse_numbers(struct pv_cursor *line, struct pv_mapping *mapping)
{
    char permissions[4];
    uint64_t major, minor;
    if (!pv_cursor_number(line, 16, &mapping->start) || !pv_cursor_literal(line, "-") ||
        !pv_cursor_number(line, 16, &mapping->end) || !pv_cursor_literal(line, " ") ||
        !pv_cursor_read(line, permissions, sizeof(permissions)) ||
        !pv_cursor_number(line, 16, &mapping->offset) || !pv_cursor_number(line, 16, &major) ||
        !pv_cursor_literal(line, ":") || !pv_cursor_number(line, 16, &minor) ||
        !pv_cursor_number(line, 10, &mapping->inode))
        return false;
    mapping->readable = permissions[0] == 'r';
    mapping->writable = permissions[1] == 'w';
    mapping->executable = permissions[2] == 'x';
    mapping->device = makedev(major, minor);
    return mapping->start < mapping->end;
}

size_t pv_mappings_path_length(struct pv_cursor path)
{
    size_t length = path.left, suffix_length = strlen(deleted_suffix);
    bool has_suffix = length > suffix_length && pv_cursor_skip(&path, length - suffix_length) &&
                      pv_cursor_literal(&path, deleted_suffix);
    return length - (has_suffix ? suffix_length : 0);
}

/* Points `mapping->path` into the file's text, and writes a NUL after it there. */
static void take_path(struct pv_text *file, struct pv_cursor path, struct pv_mapping *mapping)
{
    pv_cursor_skip_blanks(&path);
    size_t length = pv_mappings_path_length(path);
    mapping->deleted = length < path.left;
    char *start = file->bytes.items + ((const char *)path.next - file->bytes.items);
    start[length] = '\0';
    mapping->path = start;
}

void pv_mappings_parse(struct pv_mappings *mappings)
{
    mappings->list.count = 0;
    pv_address covered = 0;
    struct pv_cursor file = pv_procfs_cursor(&mappings->file);
    for (struct pv_cursor line; pv_cursor_until(&file, '\n', &line);) {
        struct pv_mapping mapping = {0};
        /* Mappings can change between two reads of the file, and then overlap in it. */
        if (!parse_numbers(&line, &mapping) || mapping.start < covered)
            continue;
        take_path(&mappings->file, line, &mapping);
        PV_PUSH(&mappings->list, mapping);
        covered = mapping.end;
    }
}

struct pv_error *pv_mappings_read(struct pv_mappings *mappings, struct pv_process *process)
{
    if (process->core) {
        pv_core_list_mappings(process->core, mappings);
        return NULL;
    }
    mappings->list.count = 0;
    bool read = pv_process_read_entry(process, "maps", MAPS_LIMIT, &mappings->file);
    if (!read || pv_text_length(&mappings->file) == 0) {
        if (!pv_process_find_reader(process))
            return pv_error_new(PV_GONE, "process %d has ended", process->pid);
        if (!pv_process_read_entry(process, "maps", MAPS_LIMIT, &mappings->file))
            return pv_error_errno(errno, "cannot read the mappings of process %d", process->pid);
    }
    pv_mappings_parse(mappings);
    pv_network_mounts_note_mappings(process, mappings);
    return NULL;
}

const struct pv_mapping *pv_mappings_find(const struct pv_mappings *mappings, pv_address address)
{
    size_t count = PV_COUNT_UP_TO(&mappings->list, start, address);
    const struct pv_mapping *mapping = count ? &mappings->list.items[count - 1] : NULL;
    return mapping && address < mapping->end ? mapping : NULL;
}

void pv_mappings_release(struct pv_mappings *mappings)
{
    PV_ARRAY_RELEASE(&mappings->list);
    pv_text_release(&mappings->file);
}
