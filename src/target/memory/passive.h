/* Reads much of a process's memory without adding to it, through a cache of pages.
 *
 * process_vm_readv() pins pages, which makes a forked child copy them, and any read of a page that
 * is not resident brings it in. So this asks /proc/PID/pagemap first, and reads only resident
 * pages, through /proc/PID/mem. Any other page of a file is read from the file, one that was never
 * touched reads as zeros, and one in swap cannot be read.
 *
 * It owns its process, all of whose reads (memory.h) it serves. Cached pages are of different ages.
 * In a core, a page counts as resident if it is there and not all zeros. */
#pragma once

#include "target/fs/file.h"
#include "target/memory/mappings.h"

enum {
    PV_PASSIVE_PAGES = 1024,
    PV_PASSIVE_INDEX_SIZE = 1 << 16, /* so that two pages in use seldom share an entry */
};

struct pv_passive {
    struct pv_process *process;
    struct pv_mappings mappings; /* when it was opened */
    bool may_swap_in;            /* for the caller to set, for a few pages that it cannot lack */
    bool has_ended;              /* or has called exec */

    int pagemap; /* -1 in a core, or where the kernel has none, and then every page is read */
    struct pv_passive_window *windows;
    const struct pv_mapping *file_mapping; /* whose file was opened last */
    struct pv_file file;

    size_t next_slot; /* the slots are reused in turn */
    uint16_t slots[PV_PASSIVE_INDEX_SIZE];
    pv_address tags[PV_PASSIVE_PAGES]; /* the last address of each slot's page, or 0 */
    uint8_t pages[PV_PASSIVE_PAGES][PV_PAGE_SIZE];
};

/* Fails as pv_process_open() does. */
PV_MUST_CHECK struct pv_error *pv_passive_open(pid_t pid, struct pv_passive **passive);

/* The core must outlive it. */
struct pv_passive *pv_passive_open_core(const struct pv_core *core);

void pv_passive_free(struct pv_passive *passive);
PV_DEFINE_AUTO_PTR(pv_passive)

/* As pv_memory_read_some(). */
size_t pv_passive_read(struct pv_passive *passive, pv_address address, void *out, size_t size);

/* How many bytes of a range are resident. The time it takes follows the range's size. */
uint64_t pv_passive_resident(struct pv_passive *passive, pv_address start, pv_address end);

static inline bool pv_passive_is_resident(struct pv_passive *passive, pv_address address)
{
    return pv_passive_resident(passive, address, address + 1) != 0;
}

/* The first resident page from `page` on. It looks a few MB ahead at most, and else returns where
 * it stopped. */
pv_address pv_passive_skip_absent(struct pv_passive *passive, pv_address page);

/* Has the next read of a page, or of any page, go to the process. */
void pv_passive_forget(struct pv_passive *passive, pv_address address);
void pv_passive_forget_all(struct pv_passive *passive);

static inline uint16_t *pv_passive_slot(struct pv_passive *passive, pv_address address)
{
    uint64_t number = address / PV_PAGE_SIZE;
    return &passive->slots[(number ^ number / PV_PASSIVE_INDEX_SIZE) % PV_PASSIVE_INDEX_SIZE];
}

/* Reads a word. */
static inline bool pv_passive_get(struct pv_passive *passive, pv_address address, uint64_t *word)
{
    size_t slot = *pv_passive_slot(passive, address), offset = address % PV_PAGE_SIZE;
    if (passive->tags[slot] != (address | (PV_PAGE_SIZE - 1)) ||
        offset > PV_PAGE_SIZE - sizeof(*word))
        return pv_passive_read(passive, address, word, sizeof(*word)) == sizeof(*word);
    memcpy(word, &passive->pages[slot][offset], sizeof(*word));
    return true;
}

/* The same, but 0 if it cannot be read. */
static inline uint64_t pv_passive_word(struct pv_passive *passive, pv_address address)
{
    uint64_t word;
    return pv_passive_get(passive, address, &word) ? word : 0;
}
