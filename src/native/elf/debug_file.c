#include "native/elf/debug_file.h"

#include <fcntl.h>
#include <limits.h>
#include <zlib.h>

#include "base/alloc.h"
#include "native/elf/elf_section.h"
#include "target/fs/files.h"

#define DEBUG_ROOT "/usr/lib/debug"

enum {
    LINK_LIMIT = PATH_MAX + PV_BUILD_ID_LIMIT,
    CRC_CHUNK_SIZE = 32 << 10,
};

struct search {
    PV_ARRAY(char *) paths;
    struct pv_build_id build_id;
    bool has_crc;
    uint32_t crc;
    uint64_t crc_limit;
};

static void search_release(struct search *search)
{
    PV_EACH (path, &search->paths)
        free(*path);
    PV_ARRAY_RELEASE(&search->paths);
}

static bool has_crc(const struct pv_elf *elf, uint32_t wanted)
{
    uint8_t chunk[CRC_CHUNK_SIZE];
    uLong crc = 0;
    for (uint64_t offset = 0; offset < elf->size; offset += sizeof(chunk)) {
        size_t size = PV_MIN(sizeof(chunk), elf->size - offset);
        if (!pv_elf_read(elf, offset, chunk, size))
            return false;
        crc = crc32(crc, chunk, (uInt)size);
    }
    return crc == wanted;
}

static struct pv_elf *check(const struct search *search, struct pv_file file)
{
    PV_AUTO_PTR(pv_elf) elf = pv_elf_open(file);
    if (!elf)
        return NULL;
    bool matches = search->build_id.size ? strcmp(elf->build_id.text, search->build_id.text) == 0
                                         : search->has_crc && elf->size <= search->crc_limit &&
                                               has_crc(elf, search->crc);
    return matches ? PV_TAKE(elf) : NULL;
}

static char *debuginfod_path(const char *build_id)
{
    static const struct {
        const char *variable, *directory;
    } caches[] = {
        {"DEBUGINFOD_CACHE_PATH", ""},
        {"XDG_CACHE_HOME", "/debuginfod_client"},
        {"HOME", "/.cache/debuginfod_client"},
    };
    for (size_t i = 0; i < PV_COUNT(caches); i++) {
        const char *root = getenv(caches[i].variable);
        if (root && *root)
            return pv_sprintf("%s%s/%s/debuginfo", root, caches[i].directory, build_id);
    }
    return NULL;
}

/* A target in a container may have root's credentials, so it must not choose any host path outside
 * this directory. */
static struct pv_file open_in_host_debug_root(const struct pv_module *module, const char *path)
{
    if (strncmp(path, DEBUG_ROOT "/", strlen(DEBUG_ROOT "/")) != 0 || strstr(path, "/../"))
        return (struct pv_file){0};
    PV_AUTO_FD int root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return pv_files_open_from((struct pv_files_context){root, &module->creds, .may_hang = true},
                              path);
}

static struct pv_elf *run(const struct search *search, const struct pv_module *module)
{
    struct pv_elf *found = NULL;
    char *const *paths = search->paths.items;
    for (size_t i = 0; !found && i < search->paths.count; i++)
        found = check(search, pv_process_root_open(module->root, &module->creds, paths[i]));
    bool has_tried_host = module->root && module->root->is_our_root;
    for (size_t i = 0; !found && !has_tried_host && i < search->paths.count; i++)
        found = check(search, open_in_host_debug_root(module, paths[i]));
    if (found || !search->build_id.size)
        return found;
    PV_AUTO_FREE char *cached = debuginfod_path(search->build_id.text);
    return cached ? check(search, pv_files_open_on_host(cached)) : NULL;
}

static void seek_by_build_id(struct search *search)
{
    const char *id = search->build_id.text;
    if (search->build_id.size)
        PV_PUSH(&search->paths, pv_sprintf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2));
}

/* With its last slash. */
static int directory_length(const char *path)
{
    return (int)(pv_base_name(path) - path);
}

static void seek_by_link(struct search *search, const struct pv_module *module)
{
    size_t size;
    PV_AUTO_FREE char *name = pv_elf_section_load(module->elf, ".gnu_debuglink", LINK_LIMIT, &size);
    if (!name || strchr(name, '/') || module->inner_path[0] != '/')
        return;
    size_t crc_offset = (strlen(name) + 4) & ~(size_t)3;
    search->has_crc = PV_CURSOR_GET_AT(pv_cursor_over(name, size), crc_offset, &search->crc);
    const char *path = module->inner_path;
    int directory = directory_length(path);
    if (strcmp(name, path + directory) != 0)
        PV_PUSH(&search->paths, pv_sprintf("%.*s%s", directory, path, name));
    PV_PUSH(&search->paths, pv_sprintf("%.*s.debug/%s", directory, path, name));
    PV_PUSH(&search->paths, pv_sprintf(DEBUG_ROOT "%.*s%s", directory, path, name));
}

static void plan(struct search *search, const struct pv_module *module)
{
    search->build_id = module->elf->build_id;
    seek_by_build_id(search);
    seek_by_link(search, module);
}

struct pv_elf *pv_debug_file_open(const struct pv_module *module, uint64_t crc_limit)
{
    PV_AUTO(search) search = {.crc_limit = crc_limit};
    plan(&search, module);
    return check(&search, pv_file_copy(&module->early_debug_file)) ?: run(&search, module);
}

struct pv_file pv_debug_file_open_early(const struct pv_module *module, struct pv_process *process)
{
    PV_AUTO(search) search = {0};
    plan(&search, module);
    struct pv_file file = {0};
    for (size_t i = 0; !file.is_open && i < search.paths.count; i++)
        file = pv_files_open(process, search.paths.items[i]);
    return file;
}

static void seek_shared(struct search *search, const char *name, const char *module_path)
{
    /* A relative name starts at the debug file, whose real directory may be hidden by symlinks.
     * Distributions keep dwz files in one directory; others lie beside the module. */
    const char *in_store = strstr(name, "../.dwz/");
    if (name[0] == '/')
        PV_PUSH(&search->paths, pv_strdup(name));
    else if (in_store)
        PV_PUSH(&search->paths, pv_sprintf(DEBUG_ROOT "%s", in_store + strlen("..")));
    else if (module_path[0] == '/')
        PV_PUSH(&search->paths,
                pv_sprintf("%.*s%s", directory_length(module_path), module_path, name));
}

struct pv_elf *pv_debug_file_open_shared(const struct pv_module *module,
                                         const struct pv_elf *dwarf_file)
{
    size_t size;
    PV_AUTO_FREE char *name =
        pv_elf_section_load(dwarf_file, ".gnu_debugaltlink", LINK_LIMIT, &size);
    if (!name)
        return NULL;
    struct pv_cursor id = pv_cursor_over(name, size);
    if (!pv_cursor_skip(&id, strlen(name) + 1))
        return NULL;
    PV_AUTO(search) search = {0};
    pv_build_id_set(&search.build_id, id.next, id.left);
    seek_by_build_id(&search);
    seek_shared(&search, name, module->inner_path);
    return run(&search, module);
}
