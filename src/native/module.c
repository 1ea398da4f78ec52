#include <sys/resource.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/map.h"
#include "native/elf/debug_file.h"
#include "native/module_internal.h"
#include "native/unwind/rule_cache.h"
#include "target/fs/files.h"

enum {
    /* Enough for the libraries that short-lived programs have in common. */
    IDLE_LIMIT = 32,
    /* A module has up to four descriptors, and half of all must be left for others. */
    DESCRIPTORS_PER_MODULE = 8,
};

/* For all the modules that are copied from memory. */
#define COPIED_LIMIT ((size_t)128 << 20)

struct pv_modules {
    PV_ARRAY(struct pv_module *) list;
    struct pv_map by_key;
    uint64_t clock; /* counts uses, and gives the ids */
    size_t file_limit;
    bool is_isolated;
};

struct usage {
    size_t files, copied_bytes, idle;
    struct pv_module **oldest_idle;
};

struct pv_modules *pv_modules_new(void)
{
    struct pv_modules *modules = PV_NEW(struct pv_modules);
    struct rlimit descriptors = {0};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    modules->file_limit = descriptors.rlim_cur / DESCRIPTORS_PER_MODULE;
    return modules;
}

struct pv_modules *pv_modules_new_isolated(void)
{
    struct pv_modules *modules = pv_modules_new();
    modules->is_isolated = true;
    /* Caches mix a module's id with an address, which a file can choose. */
    modules->clock = pv_hash_secret() / 4;
    return modules;
}

void pv_modules_free(struct pv_modules *modules)
{
    PV_EACH (module, &modules->list)
        pv_module_drop(*module);
    PV_ARRAY_RELEASE(&modules->list);
    pv_map_release(&modules->by_key);
    free(modules);
}

void pv_module_hold(struct pv_module *module)
{
    if (module)
        module->holders++;
}

void pv_module_drop(struct pv_module *module)
{
    if (!module || --module->holders > 0)
        return;
    pv_rule_cache_free(module->rule_cache);
    pv_map_release(&module->spins);
    pv_file_release(&module->early_debug_file);
    pv_creds_release(&module->creds);
    pv_process_root_drop(module->root);
    pv_elf_free(module->elf);
    free(module->path);
    free(module);
}

uint64_t pv_module_id(const struct pv_module *module)
{
    return module->id;
}

const char *pv_module_path(const struct pv_module *module)
{
    return module->path;
}

const char *pv_module_build_id(const struct pv_module *module)
{
    return module->elf->build_id.text;
}

static struct usage measure(struct pv_modules *modules)
{
    struct usage usage = {0};
    PV_EACH (entry, &modules->list) {
        const struct pv_module *module = *entry;
        usage.files += module->elf->file.is_open;
        PV_EACH (piece, &module->elf->pieces)
            usage.copied_bytes += piece->size;
        if (module->holders > 1)
            continue;
        usage.idle++;
        if (!usage.oldest_idle || module->last_use < (*usage.oldest_idle)->last_use)
            usage.oldest_idle = entry;
    }
    return usage;
}

static void trim_to(struct pv_modules *modules, size_t idle_limit)
{
    for (;;) {
        struct usage usage = measure(modules);
        bool is_tight =
            usage.files > modules->file_limit / 2 || usage.copied_bytes > COPIED_LIMIT / 4;
        if (!usage.oldest_idle || (usage.idle <= idle_limit && !is_tight))
            return;
        struct pv_module *module = *usage.oldest_idle;
        if (pv_map_pointer(&modules->by_key, module->key) == module)
            pv_map_remove(&modules->by_key, module->key);
        PV_SWAP_REMOVE(&modules->list, usage.oldest_idle);
        pv_module_drop(module);
    }
}

void pv_modules_trim(struct pv_modules *modules)
{
    trim_to(modules, IDLE_LIMIT);
}

void pv_modules_drop_idle(struct pv_modules *modules)
{
    trim_to(modules, 0);
}

static struct pv_module_fingerprint fingerprint_of(const struct pv_elf *elf)
{
    struct pv_module_fingerprint fingerprint = {elf->build_id_address, elf->build_id.size, 0};
    const Elf64_Phdr *first = pv_elf_segment(elf, PT_LOAD);
    if (first && (fingerprint.size == 0 || !pv_elf_segment_at(elf, fingerprint.address)))
        fingerprint = (struct pv_module_fingerprint){first->p_vaddr, PV_PAGE_SIZE, 0};
    uint8_t bytes[PV_PAGE_SIZE];
    fingerprint.size = pv_elf_read_at(elf, fingerprint.address, bytes, fingerprint.size);
    fingerprint.hash = pv_hash_bytes(bytes, fingerprint.size, 0);
    return fingerprint;
}

/* A file as one process has it mapped. */
struct mapped_file {
    struct pv_process *process;
    struct pv_process_root *root;
    const struct pv_mapping *mapping;
};

static struct pv_creds creds_of(struct pv_process *process)
{
    struct pv_creds creds = pv_creds_of_nobody();
    if (process->core)
        return (struct pv_creds){.uid = geteuid(), .gid = getegid(), .overrides = UINT32_MAX};
    return pv_creds_read_unless_execed(process, &creds) ? creds : pv_creds_of_nobody();
}

/* Its owner can set the time of modification, but not that of change. */
static uint64_t identity_of(const struct pv_file *file)
{
    const struct stat *facts = &file->stat;
    uint64_t identity[] = {facts->st_dev, facts->st_ino, (uint64_t)facts->st_size,
                           (uint64_t)facts->st_ctim.tv_sec, (uint64_t)facts->st_ctim.tv_nsec};
    return file->is_open ? pv_hash_bytes(identity, sizeof(identity), pv_hash_secret()) : 0;
}

static uint64_t identity_of_copy(const struct pv_elf *elf, const struct pv_mapping *mapping)
{
    uint64_t identity[] = {mapping->device, mapping->inode, elf->size, fingerprint_of(elf).hash};
    return pv_hash_bytes(identity, sizeof(identity), pv_hash_secret());
}

static uint64_t key_of(const struct pv_modules *modules, const struct pv_module *module,
                       const struct pv_mapping *mapping)
{
    const struct pv_elf *elf = module->elf;
    uint64_t key = elf->file.is_open ? identity_of(&elf->file) : identity_of_copy(elf, mapping);
    if (!modules->is_isolated)
        return key;
    uint64_t identity[] = {key,
                           module->root ? module->root->id : identity_of(&module->early_debug_file),
                           (uint64_t)(module->inner_path - module->path),
                           /* A copy comes from memory, which its process's user can rewrite. */
                           elf->file.is_open ? UINT64_MAX : module->creds.uid};
    return pv_hash_bytes(identity, sizeof(identity),
                         pv_hash_bytes(module->path, strlen(module->path), pv_hash_secret()));
}

static struct pv_module *find(struct pv_modules *modules, uint64_t key)
{
    struct pv_module *module = pv_map_pointer(&modules->by_key, key);
    if (!module || pv_elf_has_changed(module->elf))
        return NULL;
    module->last_use = ++modules->clock;
    pv_module_hold(module);
    return module;
}

/* A module that is in no table yet, and has only what its key needs. */
static struct pv_module *describe(const struct pv_modules *modules, struct pv_elf *elf,
                                  const struct mapped_file *seen)
{
    struct pv_module *module = PV_NEW(struct pv_module);
    module->holders = 1;
    module->path = pv_strdup(seen->mapping->path);
    module->inner_path = pv_files_path_inside(seen->process, module->path);
    module->elf = elf;
    module->rule_cache = pv_rule_cache_new(module);
    bool is_copy = !elf->file.is_open, is_foreign = !seen->root->is_our_root;
    if (is_foreign && modules->is_isolated)
        module->early_debug_file = pv_debug_file_open_early(module, seen->process);
    if (is_copy || !is_foreign || !modules->is_isolated) {
        module->root = seen->root;
        module->root->holders++;
    }
    module->creds = is_copy ? creds_of(seen->process) : pv_creds_of_nobody();
    module->key = key_of(modules, module, seen->mapping);
    return module;
}

/* It takes `elf`. NULL if that is new, and there is no room for it. */
static struct pv_module *find_or_add(struct pv_modules *modules, struct pv_elf *elf,
                                     const struct mapped_file *seen, bool has_room)
{
    struct pv_module *module = describe(modules, elf, seen);
    struct pv_module *known = find(modules, module->key);
    if (known || !has_room) {
        pv_module_drop(module);
        return known;
    }
    module->id = module->last_use = ++modules->clock;
    module->role = pv_library_role_of(module->path);
    module->fingerprint = fingerprint_of(elf);
    if (!seen->root->is_our_root && !modules->is_isolated)
        module->early_debug_file = pv_debug_file_open_early(module, seen->process);
    if (!elf->file.is_open)
        pv_elf_copy_segments(elf, seen->process);
    else if (module->root)
        module->creds = creds_of(seen->process);
    pv_module_hold(module);
    PV_PUSH(&modules->list, module);
    pv_map_set_pointer(&modules->by_key, module->key, module);
    return module;
}

struct pv_module *pv_modules_open(struct pv_modules *modules, struct pv_process *process,
                                  struct pv_process_root *root, const struct pv_mapping *mapping,
                                  pv_address header)
{
    const struct mapped_file seen = {process, root, mapping};
    struct usage usage = measure(modules);
    struct pv_elf *file = pv_elf_open(pv_files_open_mapped(process, mapping));
    struct pv_module *module =
        file ? find_or_add(modules, file, &seen, usage.files < modules->file_limit) : NULL;
    struct pv_elf *copy = !module && header ? pv_elf_from_process(process, header) : NULL;
    return copy ? find_or_add(modules, copy, &seen, usage.copied_bytes < COPIED_LIMIT) : module;
}
