#include "runtime/ruby/sites.h"

#include "base/hash.h"
#include "target/memory/memory.h"

enum {
    /* Together, about half a megabyte. */
    SITE_LIMIT = 6000,
    TEXT_LIMIT = 128 << 10,
    /* One stack, or the notes between two trims, may have this many times as much. */
    OVERRUN = 32,
};

#define NO_FILE UINT32_MAX

/* It is interned, so it has no padding. */
struct function {
    uint64_t identity, file_hash;
    uint32_t name, file; /* ids of strings; a C function has NO_FILE */
    int64_t first_line;
};

static bool is_past(const struct pv_ruby_sites *sites, size_t factor)
{
    return sites->by_key.count > SITE_LIMIT * factor || sites->strings.size > TEXT_LIMIT * factor;
}

void pv_ruby_sites_trim(struct pv_ruby_sites *sites)
{
    if (!is_past(sites, 1))
        return;
    uint32_t epoch = sites->epoch;
    pv_ruby_sites_release(sites);
    *sites = (struct pv_ruby_sites){.epoch = epoch + 1};
}

struct parts {
    char texts[PV_RUBY_PARTS][PV_RUBY_PART_LIMIT + sizeof("...")];
};

static bool read_parts(struct pv_process *process, const struct pv_ruby_note *note,
                       struct pv_cursor contents, struct parts *parts)
{
    for (int i = 0; i < PV_RUBY_PARTS; i++) {
        size_t size = note->sizes[i];
        char *text = parts->texts[i];
        if (size > PV_RUBY_PART_LIMIT ||
            !(note->constants[i] ? pv_memory_read(process, note->constants[i], text, size)
                                 : pv_cursor_read(&contents, text, size)))
            return false;
        snprintf(text + size, sizeof("..."), "%s", size == PV_RUBY_PART_LIMIT ? "..." : "");
    }
    return true;
}

/* The label "block in grind" becomes "block in Mill#grind". A class within an anonymous one has a
 * path with an address in it, which would set one run apart from the next. */
static void qualify(const struct pv_ruby_note *note, const struct parts *parts,
                    struct pv_text *name)
{
    const char *owner = parts->texts[PV_RUBY_OWNER], *label = parts->texts[PV_RUBY_LABEL];
    const char *space = note->is_cfunc ? NULL : strrchr(label, ' ');
    const char *method = space ? space + 1 : label;
    pv_text_add_bytes(name, label, (size_t)(method - label));
    if (*owner && *owner != '#')
        pv_text_printf(name, "%s%c", owner, note->is_singleton ? '.' : '#');
    pv_text_add(name, method);
}

void pv_ruby_sites_add(struct pv_ruby_sites *sites, struct pv_process *process,
                       const struct pv_ruby_note *note, struct pv_cursor contents)
{
    struct parts parts;
    if (is_past(sites, OVERRUN) || !read_parts(process, note, contents, &parts))
        return;
    PV_AUTO(pv_text) name = {0};
    qualify(note, &parts, &name);
    const char *file = parts.texts[PV_RUBY_PATH];
    struct function function = {
        .file_hash = pv_hash_bytes(file, strlen(file), pv_hash_secret()),
        .name = pv_intern_add(&sites->strings, pv_text_string(&name), pv_text_length(&name)),
        .file = note->is_cfunc ? NO_FILE : pv_intern_add(&sites->strings, file, strlen(file)),
        .first_line = note->first_line,
    };
    function.identity = pv_hash_bytes(pv_text_string(&name), pv_text_length(&name),
                                      pv_hash_pair(pv_hash_secret(), (uint32_t)note->first_line));
    *pv_map_slot(&sites->by_key, note->key) = pv_map_pair(
        pv_intern_add(&sites->functions, &function, sizeof(function)), (uint32_t)note->line);
}

static const struct function *function_with(const struct pv_ruby_sites *sites, uint32_t id)
{
    return id < pv_intern_count(&sites->functions) ? pv_intern_bytes(&sites->functions, id) : NULL;
}

/* A frame's `code` is the id of its function, and that of the one whose file it is shown in. */
static uint64_t identity_of(const struct pv_ruby_sites *sites, pv_address code)
{
    const struct function *function = function_with(sites, (uint32_t)(code >> 32));
    const struct function *host = function_with(sites, (uint32_t)code);
    return function && host ? pv_hash_pair(function->identity, host->file_hash) | 1 : 0;
}

void pv_ruby_sites_place(const struct pv_ruby_sites *sites, struct pv_runtime_stack *stack)
{
    const uint64_t *caller = NULL;
    for (size_t i = stack->frames.count; i-- > 0;) {
        struct pv_runtime_frame *frame = &stack->frames.items[i];
        const uint64_t *site = pv_map_find(&sites->by_key, frame->code);
        if (!site || !caller || function_with(sites, (uint32_t)(*site >> 32))->file != NO_FILE)
            caller = site;
        frame->code = site ? pv_map_pair((uint32_t)(*site >> 32), (uint32_t)(*caller >> 32)) : 0;
        frame->identity = site ? identity_of(sites, frame->code) : 0;
        frame->position = site ? (int32_t)*caller : 0;
    }
}

bool pv_ruby_sites_describe(const struct pv_ruby_sites *sites, const struct pv_runtime_frame *frame,
                            struct pv_source_place *place)
{
    if (!frame->identity || frame->identity != identity_of(sites, frame->code))
        return false;
    const struct function *function = function_with(sites, (uint32_t)(frame->code >> 32));
    uint32_t file = function_with(sites, (uint32_t)frame->code)->file;
    *place = (struct pv_source_place){
        .function = pv_intern_bytes(&sites->strings, function->name),
        .file = file == NO_FILE ? "" : pv_intern_bytes(&sites->strings, file),
        .line = PV_MAX(frame->position, 0),
        .first_line = (int32_t)PV_MAX(function->first_line, (int64_t)0),
    };
    return true;
}

void pv_ruby_sites_release(struct pv_ruby_sites *sites)
{
    pv_map_release(&sites->by_key);
    pv_intern_release(&sites->functions);
    pv_intern_release(&sites->strings);
}
