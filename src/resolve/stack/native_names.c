#include "resolve/stack/native_names.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/text.h"
#include "native/library.h"

/* About 4 MB of tables, which then start anew. */
enum {
    REMEMBERED_LIMIT = 90000
};

/* Every stack passes through the runtime and libc. Their debug files are large, and their lines
 * say little about the program. */
static enum pv_symbolize_detail detail_for(const struct pv_native_names *sites,
                                           struct pv_module *module, bool is_in_runtime)
{
    bool is_background = is_in_runtime || pv_library_role(module) == PV_LIBRARY_SYSTEM;
    return sites->skips_source || (is_background && !sites->keeps_plumbing) ? PV_SYMBOLIZE_FUNCTION
                                                                            : PV_SYMBOLIZE_SOURCE;
}

static void add_function(struct pv_native_names *sites, const struct pv_module *module,
                         const struct pv_native_function *function)
{
    struct pv_profile *profile = sites->profile;
    const char *file = function->file ?: "";
    struct pv_frame frame = {
        .name = pv_profile_add_string(profile, function->name),
        .file = pv_profile_add_string(profile, file),
        .short_file = pv_profile_add_string(profile, pv_base_name(file)),
        .module = pv_profile_add_string(profile, pv_module_path(module)),
        .build_id = pv_profile_add_string(profile, pv_module_build_id(module)),
        .line = *file ? (int32_t)PV_MIN(function->line, (uint32_t)INT32_MAX) : 0,
        .kind = PV_FRAME_NATIVE,
    };
    PV_PUSH(&sites->frames, pv_profile_add_frame(profile, &frame));
}

/* All addresses of one function read alike, if its start is known. */
static void add_unnamed(struct pv_native_names *sites, const struct pv_native_frame *frame)
{
    PV_AUTO_FREE char *name =
        pv_sprintf("%s+0x%" PRIx64, pv_base_name(pv_module_path(frame->module)),
                   frame->function ?: frame->address);
    add_function(sites, frame->module, &(struct pv_native_function){.name = name});
}

static bool is_plumbing(const struct pv_unresolved *unresolved, const struct pv_named_address *site,
                        const struct pv_native_function *function)
{
    return function->role == PV_FUNCTION_CYTHON_HELPER ||
           (site->is_in_runtime && unresolved->evaluator.is_plumbing(function->name));
}

/* `name` is NULL if it never came. */
static void describe(struct pv_native_names *sites, const struct pv_unresolved *unresolved,
                     const struct pv_native_frame *frame, const struct pv_symbolized *name,
                     struct pv_named_address *site)
{
    site->first = (uint32_t)sites->frames.count;
    site->is_unnamed = !name || name->count == 0;
    /* What a stripped interpreter does not export is nearly all plumbing. */
    if (site->is_unnamed && (sites->keeps_plumbing || !site->is_in_runtime))
        add_unnamed(sites, frame);
    for (size_t i = 0; name && i < name->count; i++) {
        const struct pv_native_function *function = &name->functions[i];
        if (sites->keeps_plumbing || !is_plumbing(unresolved, site, function))
            add_function(sites, frame->module, function);
        site->is_wrapper = function->role == PV_FUNCTION_CYTHON_WRAPPER && !sites->keeps_plumbing;
        site->is_evaluator =
            site->is_in_runtime && strcmp(function->name, unresolved->evaluator.function) == 0;
    }
    site->count = (uint32_t)sites->frames.count - site->first;
}

static struct pv_named_address site_with(struct pv_native_names *sites, pv_frame_id frame)
{
    PV_PUSH(&sites->frames, frame);
    return (struct pv_named_address){.first = (uint32_t)sites->frames.count - 1, .count = 1};
}

static void remember(struct pv_native_names *sites, uint64_t key, struct pv_named_address site)
{
    *pv_map_slot(&sites->by_address, key) = sites->all.count;
    PV_PUSH(&sites->all, site);
}

static bool find_one(struct pv_native_names *sites, const struct pv_unresolved *unresolved,
                     const struct pv_native_frame *frame, bool is_final,
                     struct pv_named_address *site)
{
    uint64_t module = frame->module ? pv_module_id(frame->module) : 0;
    *site =
        (struct pv_named_address){.is_in_runtime = module && module == unresolved->runtime_module};
    uint64_t key = module ? pv_hash_word(module * 2 + site->is_in_runtime) ^ frame->address : 0;
    const uint64_t *known = pv_map_find(&sites->by_address, key);
    if (known) {
        *site = sites->all.items[*known];
        return true;
    }
    if (module) {
        const struct pv_symbolized *name =
            pv_symbolizer_find(sites->names, frame->module, frame->address,
                               detail_for(sites, frame->module, site->is_in_runtime));
        if (!name && !is_final)
            return false;
        describe(sites, unresolved, frame, name, site);
        if (!name)
            return true;
    } else {
        *site = site_with(sites, pv_profile_add_marker(sites->profile, "[generated code]"));
    }
    remember(sites, key, *site);
    return true;
}

static struct pv_named_address site_for_name(struct pv_native_names *sites, pv_frame_id name)
{
    if (name == PV_UNRESOLVED_HIDDEN)
        return (struct pv_named_address){0};
    uint64_t key = pv_hash_pair(pv_hash_secret(), name);
    const uint64_t *known = pv_map_find(&sites->by_address, key);
    if (known)
        return sites->all.items[*known];
    struct pv_named_address site = site_with(sites, name);
    remember(sites, key, site);
    return site;
}

/* Generated code that calls the evaluator is a trampoline of the runtime's, named or not. */
static bool is_trampoline(const struct pv_native_names *sites, const struct pv_native_frame *frame)
{
    return !frame->module && !sites->keeps_plumbing && sites->found.count &&
           sites->found.items[sites->found.count - 1].is_evaluator;
}

bool pv_native_names_find(struct pv_native_names *sites, const struct pv_unresolved *unresolved,
                          bool is_final)
{
    if (!sites->names)
        sites->names = pv_symbolizer_new();
    if (sites->all.count >= REMEMBERED_LIMIT || sites->frames.count >= 4 * REMEMBERED_LIMIT) {
        pv_map_clear(&sites->by_address);
        sites->all.count = sites->frames.count = 0;
    }
    /* Every address is asked for, so that all the work is queued at once. */
    bool is_complete = true;
    sites->found.count = 0;
    PV_EACH (frame, &unresolved->native) {
        pv_frame_id name = unresolved->names.count ? unresolved->names.items[sites->found.count]
                                                   : PV_UNRESOLVED_UNNAMED;
        struct pv_named_address site = {0};
        if (name != PV_UNRESOLVED_UNNAMED)
            site = site_for_name(sites, name);
        else if (!is_trampoline(sites, frame))
            is_complete &= find_one(sites, unresolved, frame, is_final, &site);
        PV_PUSH(&sites->found, site);
    }
    return is_complete;
}

bool pv_native_names_wait(struct pv_native_names *sites, int64_t deadline)
{
    return !sites->names || pv_symbolizer_wait(sites->names, deadline);
}

void pv_native_names_release(struct pv_native_names *sites)
{
    pv_symbolizer_free_at(&sites->names);
    pv_map_release(&sites->by_address);
    PV_ARRAY_RELEASE(&sites->all);
    PV_ARRAY_RELEASE(&sites->frames);
    PV_ARRAY_RELEASE(&sites->found);
}
