#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"
#include "native/address_space_internal.h"
#include "target/memory/memory.h"

/* An address in no known mapping triggers a speculative read of /proc/PID/maps. Reads that find
 * nothing new may take one part in SPECULATIVE_SHARE of the time, in bursts of up to
 * SPECULATIVE_BURST. */
#define SPECULATIVE_SHARE 500
#define SPECULATIVE_BURST (5 * PV_MILLISECOND)

/* Code without a build id has no reliable fingerprint, so the mappings are read again this
 * often. */
#define NO_BUILD_ID_LIFETIME PV_SECOND

#define RECENT_UNLOAD_TIME (5 * PV_SECOND)

struct pv_address_space {
    struct pv_modules *modules;
    struct pv_process *process;
    struct pv_process_root *root;
    struct pv_regions regions;
    struct pv_unwind_hints hints;
    pv_unwind_hooks hooks;

    uint64_t tick, read_in_tick;
    int64_t read_at;
    int64_t next_speculative_read;
    uint64_t changes;
    int64_t unloaded_until;

    /* What the current walk has found. */
    PV_ARRAY(struct pv_region *) unchecked;
    bool needs_reading, used_without_build_id, used_unknown_file;

    PV_ARRAY(struct pv_piece) pieces;
    PV_ARRAY(uint8_t) fingerprints;
};

struct pv_address_space *pv_address_space_new(struct pv_modules *modules,
                                              struct pv_process *process)
{
    struct pv_address_space *space = PV_NEW(struct pv_address_space);
    space->modules = modules;
    space->process = process;
    space->tick = 1;
    return space;
}

void pv_address_space_free(struct pv_address_space *space)
{
    pv_regions_release(&space->regions);
    pv_modules_trim(space->modules);
    pv_process_root_drop(space->root);
    PV_ARRAY_RELEASE(&space->unchecked);
    PV_ARRAY_RELEASE(&space->pieces);
    PV_ARRAY_RELEASE(&space->fingerprints);
    PV_ARRAY_RELEASE(&space->hooks);
    free(space);
}

void pv_address_space_expire(struct pv_address_space *space)
{
    space->tick++;
}

uint64_t pv_address_space_changes(const struct pv_address_space *space)
{
    return space->changes;
}

bool pv_address_space_unloaded_recently(const struct pv_address_space *space)
{
    return space->unloaded_until && pv_clock_now() < space->unloaded_until;
}

static void note_unloading(struct pv_address_space *space)
{
    space->changes++;
    space->unloaded_until = pv_clock_now() + RECENT_UNLOAD_TIME;
}

struct pv_process *pv_address_space_process(const struct pv_address_space *space)
{
    return space->process;
}

void pv_address_space_set_hints(struct pv_address_space *space, struct pv_unwind_hints hints)
{
    space->hints = hints;
}

void pv_address_space_add_hook(struct pv_address_space *space, const struct pv_unwind_hook *hook)
{
    PV_PUSH(&space->hooks, hook);
}

void pv_address_space_remove_hook(struct pv_address_space *space, const struct pv_unwind_hook *hook)
{
    size_t kept = 0;
    PV_EACH (other, &space->hooks)
        if (*other != hook)
            space->hooks.items[kept++] = *other;
    space->hooks.count = kept;
}

const pv_unwind_hooks *pv_address_space_hooks(const struct pv_address_space *space)
{
    return &space->hooks;
}

const struct pv_unwind_hints *pv_address_space_hints(const struct pv_address_space *space)
{
    return &space->hints;
}

/* If the process has ended, the regions stay as they were last seen. */
static void read_regions(struct pv_address_space *space, bool is_speculative)
{
    int64_t start = pv_clock_now();
    space->read_in_tick = space->tick;
    space->read_at = start;
    PV_AUTO(pv_mappings) mappings = {0};
    PV_AUTO_PTR(pv_error) error = pv_mappings_read(&mappings, space->process);
    if (error || mappings.list.count == 0)
        return;
    struct pv_regions fresh = {0};
    pv_regions_list(&fresh, &mappings, space->process);
    bool has_new = pv_regions_inherit(&fresh, &space->regions);
    space->changes += has_new;
    PV_EACH (region, &space->regions.list)
        if (region->module)
            note_unloading(space);
    pv_regions_release(&space->regions);
    space->regions = fresh;
    pv_modules_trim(space->modules);
    if (is_speculative && !has_new) {
        int64_t earliest = start - SPECULATIVE_BURST * SPECULATIVE_SHARE;
        int64_t cost = PV_MIN(pv_clock_now() - start, SPECULATIVE_BURST / 4);
        space->next_speculative_read =
            PV_MAX(space->next_speculative_read, earliest) + cost * SPECULATIVE_SHARE;
    }
}

/* Each mapping is placed by its own offset, so a file may be mapped twice. Segments can share a
 * page of the file, and then the executable one is meant. */
static bool find_bias(const struct pv_elf *elf, const struct pv_mapping *mapping, uint64_t *bias)
{
    uint64_t end_offset = mapping->offset + (mapping->end - mapping->start);
    for (size_t i = 0; i < elf->segments.count; i++) {
        const Elf64_Phdr *segment = &elf->segments.items[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
            segment->p_offset < end_offset &&
            mapping->offset < segment->p_offset + segment->p_filesz) {
            *bias = mapping->start - mapping->offset - (segment->p_vaddr - segment->p_offset);
            return true;
        }
    }
    return false;
}

static void bind_module(struct pv_address_space *space, struct pv_region *region)
{
    region->is_bound = true;
    if (!region->mapping.inode && !region->header)
        return;
    if (!space->root)
        space->root = pv_process_root_new(space->process);
    region->module = pv_modules_open(space->modules, space->process, space->root, &region->mapping,
                                     region->header);
    if (region->module && !find_bias(region->module->elf, &region->mapping, &region->bias))
        pv_module_drop(PV_TAKE(region->module));
}

const struct pv_region *pv_address_space_region(struct pv_address_space *space, pv_address address)
{
    struct pv_region *region = pv_regions_find(&space->regions, address);
    if (!region || region->used_in_tick == space->tick)
        return region;
    if (!region->is_bound) {
        /* Another file may be there by now, and would get this one's path. */
        if (region->mapping.inode && space->read_in_tick != space->tick) {
            space->needs_reading = true;
            return NULL;
        }
        bind_module(space, region);
    }
    region->used_in_tick = space->tick;
    /* V8 maps its built-ins once more for each worker, without the page that has the fingerprint.
     */
    bool is_runtime = space->hints.inode && region->mapping.inode == space->hints.inode &&
                      region->mapping.device == space->hints.device;
    if (region->is_permanent || is_runtime)
        return region;
    if (region->module)
        PV_PUSH(&space->unchecked, region);
    space->used_unknown_file |= !region->module && region->mapping.inode;
    space->used_without_build_id |= !region->module || !region->module->elf->build_id.size;
    return region;
}

static void read_fingerprints(struct pv_address_space *space)
{
    size_t total = 0;
    PV_EACH (region, &space->unchecked)
        total += (*region)->module->fingerprint.size;
    PV_RESERVE(&space->fingerprints, total);
    uint8_t *out = space->fingerprints.items;
    space->pieces.count = 0;
    PV_EACH (region, &space->unchecked) {
        const struct pv_module_fingerprint *fingerprint = &(*region)->module->fingerprint;
        PV_PUSH(&space->pieces, (struct pv_piece){(*region)->bias + fingerprint->address,
                                                  fingerprint->size, out, 0});
        out += fingerprint->size;
    }
    pv_memory_read_pieces(space->process, space->pieces.items, space->pieces.count);
}

/* Drops the module of each region whose fingerprint has changed. True if there was one. */
static bool unbind_replaced(struct pv_address_space *space)
{
    read_fingerprints(space);
    bool found = false;
    for (size_t i = 0; i < space->unchecked.count; i++) {
        struct pv_region *region = space->unchecked.items[i];
        const struct pv_piece *piece = &space->pieces.items[i];
        if (piece->copied < piece->size) {
            /* It was unloaded or the process has ended, and the mappings tell which. */
            space->needs_reading = true;
        } else if (pv_hash_bytes(piece->out, piece->size, 0) != region->module->fingerprint.hash) {
            pv_module_drop(PV_TAKE(region->module));
            note_unloading(space);
            found = true;
        }
    }
    return found;
}

static bool is_worth_reading(const struct pv_address_space *space, bool is_stuck)
{
    if (space->read_in_tick == space->tick)
        return false;
    if (space->needs_reading)
        return true;
    if (!is_stuck && !space->used_without_build_id)
        return false;
    int64_t now = pv_clock_now();
    return now >= space->next_speculative_read &&
           (is_stuck || now - space->read_at > NO_BUILD_ID_LIFETIME);
}

bool pv_address_space_revalidate(struct pv_address_space *space, bool is_stuck)
{
    bool was_replaced = space->unchecked.count && unbind_replaced(space);
    space->needs_reading |= was_replaced;
    bool should_read = is_worth_reading(space, is_stuck || space->used_unknown_file);
    if (should_read)
        read_regions(space, !space->needs_reading);
    space->unchecked.count = 0;
    space->needs_reading = space->used_without_build_id = space->used_unknown_file = false;
    return should_read || was_replaced;
}

struct pv_module *pv_address_space_locate(struct pv_address_space *space, pv_address address,
                                          uint64_t *within)
{
    for (int walk = 0; walk < PV_ADDRESS_SPACE_ATTEMPTS; walk++) {
        const struct pv_region *region = pv_address_space_region(space, address);
        if (pv_address_space_revalidate(space, !region))
            continue;
        if (!region || !region->module)
            break;
        *within = address - region->bias;
        return region->module;
    }
    return NULL;
}

const struct pv_mapping *pv_address_space_mapping_of(struct pv_address_space *space,
                                                     const char *name)
{
    if (!space->read_in_tick)
        read_regions(space, false);
    PV_EACH (region, &space->regions.list)
        if (strcmp(pv_base_name(region->mapping.path), name) == 0)
            return &region->mapping;
    return NULL;
}
