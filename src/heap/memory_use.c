#include "heap/memory_use.h"

#include "base/alloc.h"
#include "target/core/core.h"

/* A mapping takes about 1 KB, and a process has 65,530 at most unless that was raised. */
#define SMAPS_LIMIT ((size_t)128 << 20)

static bool is_shared_memory(struct pv_cursor path)
{
    static const char *const prefixes[] = {"/dev/zero", "/dev/shm/", "/memfd:", "/SYSV",
                                           "[anon_shmem:"};
    pv_cursor_skip_blanks(&path);
    for (size_t i = 0; i < PV_COUNT(prefixes); i++)
        if (pv_cursor_literal(&path, prefixes[i]))
            return true;
    return false;
}

/* The line is START-END PERMISSIONS OFFSET DEVICE INODE PATH. What the scan has to explain is
 * given as unexplained. [vdso] and [vvar] count as files. */
static bool parse_heading(struct pv_cursor line, enum pv_memory_part *part)
{
    uint64_t number;
    struct pv_cursor field;
    if (!pv_cursor_number(&line, 16, &number) || !pv_cursor_literal(&line, "-"))
        return false;
    for (int i = 0; i < 4; i++)
        pv_cursor_until(&line, ' ', &field);
    if (!pv_cursor_number(&line, 10, &number))
        return false;
    *part = is_shared_memory(line)                   ? PV_MEMORY_SHARED_MEMORY
            : number || pv_cursor_past(&line, " [v") ? PV_MEMORY_FILES
                                                     : PV_MEMORY_UNEXPLAINED;
    return true;
}

static uint64_t bytes_after(struct pv_cursor line, const char *key)
{
    uint64_t kibibytes;
    return pv_cursor_literal(&line, key) && pv_cursor_number(&line, 10, &kibibytes)
               ? (uint64_t)(uint32_t)PV_MIN(kibibytes, UINT32_MAX) << 10
               : 0;
}

void pv_memory_use_parse(struct pv_cursor smaps, struct pv_memory_use *use)
{
    enum pv_memory_part part = PV_MEMORY_UNEXPLAINED;
    for (struct pv_cursor line; pv_cursor_until(&smaps, '\n', &line);) {
        if (parse_heading(line, &part))
            continue;
        uint64_t resident = bytes_after(line, "Rss:");
        use->resident += resident;
        use->parts[part] += resident;
        use->parts[PV_MEMORY_SWAP] += bytes_after(line, "Swap:");
        if (part != PV_MEMORY_UNEXPLAINED)
            continue;
        use->shared += bytes_after(line, "Shared_Clean:") + bytes_after(line, "Shared_Dirty:");
        use->copied += bytes_after(line, "Private_Clean:") + bytes_after(line, "Private_Dirty:");
    }
}

/* A core has only those pages of a file that were written to, and its first. */
static void measure_core(const struct pv_heap_scan *scan, struct pv_memory_use *use)
{
    struct pv_passive *memory = scan->process->memory;
    const struct pv_core_file *file = &memory->process->core->file;
    uint64_t left = file->size;
    PV_EACH (mapping, &memory->mappings.list) {
        const struct pv_core_segment *segment = pv_core_file_segment(file, mapping->start);
        if (!segment || pv_heap_is_anonymous(mapping))
            continue;
        uint64_t size = PV_MIN(PV_MIN(segment->saved, mapping->end - mapping->start), left);
        left -= size;
        use->parts[PV_MEMORY_FILES] +=
            pv_passive_resident(memory, mapping->start, mapping->start + size);
    }
    use->parts[PV_MEMORY_UNEXPLAINED] = scan->resident + scan->static_data;
    use->resident = use->parts[PV_MEMORY_UNEXPLAINED] + use->parts[PV_MEMORY_FILES];
}

static void move(uint64_t *parts, enum pv_memory_part from, enum pv_memory_part to, uint64_t *bytes)
{
    uint64_t moved = PV_MIN(parts[from], *bytes);
    parts[from] -= moved;
    parts[to] += moved;
    *bytes -= moved;
}

/* The large objects, and their buffers, come from malloc. */
static void find_objects_in_malloc(const struct pv_heap_scan *scan, uint64_t *parts)
{
    const struct pv_heap_reader *reader = scan->process->reader;
    uint64_t bytes = scan->malloced_objects + (reader->has_small_blocks ? 0 : scan->small_buffers) +
                     (reader->has_large_blocks ? 0 : scan->large_buffers);
    move(parts, PV_MEMORY_OTHER_ALLOCATOR, PV_MEMORY_OBJECTS, &bytes);
    move(parts, PV_MEMORY_MALLOC_USED, PV_MEMORY_OBJECTS, &bytes);
}

void pv_memory_use_find(const struct pv_heap_scan *scan, struct pv_memory_use *use)
{
    struct pv_process *process = scan->process->memory->process;
    PV_AUTO(pv_text) smaps = {0};
    if (process->core)
        measure_core(scan, use);
    else if (pv_process_read_entry(process, "smaps", SMAPS_LIMIT, &smaps))
        pv_memory_use_parse(pv_procfs_cursor(&smaps), use);
    use->is_forked = !process->core && (process->forked_without_exec || use->shared);
    use->other_allocator = scan->other_allocator ? pv_strdup(scan->other_allocator) : NULL;

    uint64_t found[PV_MEMORY_PART_COUNT];
    memcpy(found, scan->parts, sizeof(found));
    found[PV_MEMORY_FILES] = scan->static_data;
    find_objects_in_malloc(scan, found);
    /* The scan finds more than the kernel counts where the process has since given memory back, and
     * where it has only read, as that maps the one page of zeros. Free memory goes short first. */
    static const enum pv_memory_part order[] = {
        PV_MEMORY_FILES,       PV_MEMORY_STACKS,          PV_MEMORY_OBJECTS,
        PV_MEMORY_MALLOC_USED, PV_MEMORY_OTHER_ALLOCATOR, PV_MEMORY_ALLOCATOR_FREE,
        PV_MEMORY_MALLOC_FREE,
    };
    for (size_t i = 0; i < PV_COUNT(order); i++)
        move(use->parts, PV_MEMORY_UNEXPLAINED, order[i], &found[order[i]]);
}
