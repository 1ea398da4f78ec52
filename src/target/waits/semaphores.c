#include "target/waits/semaphores.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "target/memory/mappings.h"

enum {
    KNOWN_LIMIT = 4096
};

static uint64_t find_in_mappings(struct pv_process *process, pv_address address)
{
    PV_AUTO(pv_mappings) mappings = {0};
    PV_AUTO_PTR(pv_error) error = pv_mappings_read(&mappings, process);
    const struct pv_mapping *mapping = error ? NULL : pv_mappings_find(&mappings, address);
    if (!mapping || !mapping->inode)
        return 0;
    const uint64_t facts[] = {mapping->device, mapping->inode,
                              mapping->offset + address - mapping->start};
    return pv_hash_bytes(facts, sizeof(facts), 0);
}

/* It has a page to itself. Its address may pass to another, but its name is random. */
uint64_t pv_semaphore_identity(struct pv_map *known, struct pv_process *process, pv_address address)
{
    PV_AUTO(pv_text) name = {0};
    PV_AUTO_FREE char *link = pv_sprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, process->pid,
                                         address, address + pv_kernel_page_size());
    if (process->core || !pv_procfs_read_link(AT_FDCWD, link, &name))
        return find_in_mappings(process, address);
    if (known->count >= KNOWN_LIMIT)
        pv_map_clear(known);
    uint64_t *identity = pv_map_slot(
        known, pv_hash_bytes(pv_text_string(&name), pv_text_length(&name), (uint64_t)process->pid));
    if (!*identity)
        *identity = find_in_mappings(process, address);
    return *identity;
}
