#include "target/memory/passive.h"

#include <errno.h>
#include <fcntl.h>

#include "base/alloc.h"
#include "target/core/core.h"
#include "target/fs/files.h"
#include "target/fs/network_mounts.h"

enum {
    WINDOW_PAGES = 512,
    WINDOW_SIZE = WINDOW_PAGES * PV_PAGE_SIZE,
    WINDOW_COUNT = 4096,
    READ_AHEAD = 16, /* pages; past this, the copying costs far more than the call */
};

/* Bits of an entry of pagemap. */
#define IS_PRESENT (UINT64_C(1) << 63)
#define IS_SWAPPED (UINT64_C(1) << 62)

/* Which pages of an aligned range are resident. */
struct pv_passive_window {
    pv_address tag; /* its last address, or 0 */
    bool resident[WINDOW_PAGES];
};

static struct pv_passive *new_reader(struct pv_process *process)
{
    struct pv_passive *passive = PV_NEW(struct pv_passive);
    passive->process = process;
    passive->pagemap = -1;
    passive->windows = pv_alloc(WINDOW_COUNT, sizeof(*passive->windows));
    process->passive = passive;
    return passive;
}

struct pv_error *pv_passive_open(pid_t pid, struct pv_passive **opened)
{
    struct pv_process *process = NULL;
    PV_TRY(pv_process_open_unpinned(pid, &process));
    PV_AUTO_PTR(pv_passive) passive = new_reader(process);
    passive->pagemap = pv_process_open_entry(process, "pagemap", O_RDONLY);
    if (passive->pagemap < 0 && errno != ENOENT)
        return pv_error_errno(errno, "cannot read the page map of process %d", process->pid);
    PV_TRY(pv_mappings_read(&passive->mappings, process));
    *opened = PV_TAKE(passive);
    return NULL;
}

struct pv_passive *pv_passive_open_core(const struct pv_core *core)
{
    struct pv_passive *passive = new_reader(pv_process_open_core(core));
    pv_core_list_mappings(core, &passive->mappings);
    return passive;
}

void pv_passive_free(struct pv_passive *passive)
{
    pv_process_free(passive->process);
    pv_mappings_release(&passive->mappings);
    pv_close_at(&passive->pagemap);
    pv_file_release(&passive->file);
    free(passive->windows);
    free(passive);
}

/* Entries that cannot be read are left as they are. */
static void read_entries(struct pv_passive *passive, pv_address start, uint64_t *entries,
                         size_t count)
{
    off_t offset = (off_t)(start / pv_kernel_page_size() * sizeof(*entries));
    if (pread(passive->pagemap, entries, count * sizeof(*entries), offset) > 0)
        return;
    /* It reads as empty past the last address, and everywhere once the memory has gone. */
    uint64_t first;
    passive->has_ended |= pread(passive->pagemap, &first, sizeof(first), 0) == 0;
}

static bool is_in_core(const struct pv_core *core, pv_address page)
{
    static const uint8_t zeros[PV_PAGE_SIZE];
    const struct pv_core_segment *segment = pv_core_file_segment(&core->file, page);
    uint8_t bytes[PV_PAGE_SIZE];
    return segment && page - segment->start < segment->saved &&
           memcmp(bytes, zeros, pv_core_read(core, page, bytes, sizeof(bytes))) != 0;
}

static void fill_window(struct pv_passive *passive, pv_address start, bool *resident)
{
    const struct pv_core *core = passive->process->core;
    uint64_t entries[WINDOW_PAGES] = {0}, page_size = pv_kernel_page_size();
    if (passive->pagemap >= 0)
        read_entries(passive, start, entries, WINDOW_SIZE / page_size);
    for (size_t i = 0; i < WINDOW_PAGES; i++) {
        pv_address page = start + i * PV_PAGE_SIZE;
        if (passive->pagemap >= 0)
            resident[i] = entries[i * PV_PAGE_SIZE / page_size] & IS_PRESENT;
        else
            resident[i] =
                core ? is_in_core(core, page) : pv_mappings_find(&passive->mappings, page) != NULL;
    }
}

static bool *residence_of(struct pv_passive *passive, pv_address address)
{
    struct pv_passive_window *window = &passive->windows[address / WINDOW_SIZE % WINDOW_COUNT];
    if (window->tag != (address | (WINDOW_SIZE - 1))) {
        window->tag = address | (WINDOW_SIZE - 1);
        fill_window(passive, address - address % WINDOW_SIZE, window->resident);
    }
    return &window->resident[address / PV_PAGE_SIZE % WINDOW_PAGES];
}

uint64_t pv_passive_resident(struct pv_passive *passive, pv_address start, pv_address end)
{
    uint64_t sum = 0;
    for (uint64_t size; start < end; start += size) {
        size = PV_MIN(end - start, PV_PAGE_SIZE - start % PV_PAGE_SIZE);
        sum += *residence_of(passive, start) ? size : 0;
    }
    return sum;
}

pv_address pv_passive_skip_absent(struct pv_passive *passive, pv_address page)
{
    for (size_t i = 0; i < WINDOW_PAGES && !*residence_of(passive, page); i++)
        page += PV_PAGE_SIZE;
    return page;
}

static const uint8_t *find_page(struct pv_passive *passive, pv_address page)
{
    size_t slot = *pv_passive_slot(passive, page);
    return passive->tags[slot] == (page | (PV_PAGE_SIZE - 1)) ? passive->pages[slot] : NULL;
}

static size_t copy(struct pv_passive *passive, pv_address page, void *out, size_t size)
{
    struct pv_process *process = passive->process;
    if (process->core)
        return pv_core_read(process->core, page, out, size);
    ssize_t got =
        pv_memory_access_read(&process->memory, process->task_dir, process->reader,
                              &(struct iovec){out, size}, &(struct iovec){(void *)page, size}, 1);
    passive->has_ended |= got < 0 && errno == ESRCH;
    return got < 0 ? 0 : (size_t)got;
}

static size_t copy_from_file(struct pv_passive *passive, const struct pv_mapping *mapping,
                             pv_address page, uint8_t *out)
{
    if (mapping != passive->file_mapping) {
        pv_file_release(&passive->file);
        passive->file = pv_files_open_mapped(passive->process, mapping);
        passive->file_mapping = mapping;
    }
    uint64_t offset = mapping->offset + (page - mapping->start);
    if (passive->file.is_open)
        return pv_file_read(&passive->file, offset, out, PV_PAGE_SIZE) ? PV_PAGE_SIZE : 0;
    /* Only the process still has a deleted library. The page is shared, and can be dropped. */
    bool is_plain = mapping->path[0] == '/' && !pv_after_prefix(mapping->path, "/dev/") &&
                    !pv_network_mounts_has_device(passive->process, mapping->device);
    return is_plain ? copy(passive, page, out, PV_PAGE_SIZE) : 0;
}

/* For a page that was not resident when its window was filled. */
static size_t copy_absent(struct pv_passive *passive, pv_address page, uint8_t *out)
{
    uint64_t entry = 0;
    if (passive->pagemap >= 0)
        read_entries(passive, page, &entry, 1);
    if (entry & (IS_PRESENT | IS_SWAPPED))
        return entry & IS_PRESENT || passive->may_swap_in ? copy(passive, page, out, PV_PAGE_SIZE)
                                                          : 0;
    const struct pv_mapping *mapping = pv_mappings_find(&passive->mappings, page);
    if (!mapping || !mapping->readable || passive->has_ended)
        return 0;
    memset(out, 0, PV_PAGE_SIZE);
    return mapping->inode ? copy_from_file(passive, mapping, page, out) : PV_PAGE_SIZE;
}

/* A page that follows one in the cache is probably followed by more. */
static size_t count_wanted(struct pv_passive *passive, pv_address page)
{
    size_t most = find_page(passive, page - PV_PAGE_SIZE) ? READ_AHEAD : 1, count = 0;
    for (; count < most && !find_page(passive, page); page += PV_PAGE_SIZE, count++)
        if (!passive->process->core && !*residence_of(passive, page))
            break;
    return count;
}

static const uint8_t *fetch_page(struct pv_passive *passive, pv_address page)
{
    if (page == 0 || page > INT64_MAX)
        return NULL;
    size_t count = count_wanted(passive, page);
    if (passive->next_slot + READ_AHEAD > PV_PASSIVE_PAGES)
        passive->next_slot = 0;
    size_t first = passive->next_slot;
    uint8_t *out = (uint8_t *)passive->pages + first * PV_PAGE_SIZE;
    memset(&passive->tags[first], 0, PV_MAX(count, 1U) * sizeof(*passive->tags));
    size_t size =
        count ? copy(passive, page, out, count * PV_PAGE_SIZE) : copy_absent(passive, page, out);
    for (; size >= PV_PAGE_SIZE; size -= PV_PAGE_SIZE, page += PV_PAGE_SIZE) {
        *pv_passive_slot(passive, page) = (uint16_t)passive->next_slot;
        passive->tags[passive->next_slot++] = page | (PV_PAGE_SIZE - 1);
    }
    return passive->next_slot > first ? out : NULL;
}

size_t pv_passive_read(struct pv_passive *passive, pv_address address, void *out, size_t size)
{
    size_t done = 0;
    while (done < size) {
        size_t offset = (address + done) % PV_PAGE_SIZE;
        pv_address page = address + done - offset;
        const uint8_t *bytes = find_page(passive, page) ?: fetch_page(passive, page);
        if (!bytes)
            break;
        size_t part = PV_MIN(size - done, PV_PAGE_SIZE - offset);
        memcpy((uint8_t *)out + done, bytes + offset, part);
        done += part;
    }
    return done;
}

void pv_passive_forget(struct pv_passive *passive, pv_address address)
{
    if (find_page(passive, address))
        passive->tags[*pv_passive_slot(passive, address)] = 0;
}

void pv_passive_forget_all(struct pv_passive *passive)
{
    memset(passive->tags, 0, sizeof(passive->tags));
    for (size_t i = 0; i < WINDOW_COUNT && !passive->process->core; i++)
        if (passive->windows[i].tag) /* a write would make the unused ones resident */
            passive->windows[i].tag = 0;
}
