#include "runtime/node/names.h"

#include "base/hash.h"

#define FILE_SCHEME "file://"
#define PACKAGES "/node_modules/"

enum {
    OVERHEAD = 64 /* of an entry in an intern table */
};

struct function {
    uint32_t name, file;
    int32_t first_line;
    uint32_t language;
};

/* An ES module is named by its URL. */
static void add_path(struct pv_text *path, const char *script)
{
    const char *rest = pv_after_prefix(script, FILE_SCHEME);
    if (!rest)
        pv_text_add(path, script);
    while (rest && *rest) {
        struct pv_cursor escape = pv_cursor_over(rest, strnlen(rest, strlen("%20")));
        uint64_t value = 0;
        bool is_escape = escape.left == strlen("%20") && pv_cursor_literal(&escape, "%") &&
                         pv_cursor_number(&escape, 16, &value) && !escape.left && value;
        pv_text_add_bytes(path, &(uint8_t){is_escape ? (uint8_t)value : (uint8_t)*rest}, 1);
        rest += is_escape ? strlen("%20") : 1;
    }
}

const char *pv_node_names_find_script(const struct pv_node_names *names, uint64_t key)
{
    return pv_map_pointer(&names->scripts, key);
}

const char *pv_node_names_add_script(struct pv_node_names *names, uint64_t key, const char *name)
{
    PV_AUTO(pv_text) path = {0};
    add_path(&path, name);
    uint32_t id = pv_intern_add(&names->texts, pv_text_string(&path), pv_text_length(&path));
    pv_map_set_pointer(&names->scripts, key, pv_intern_bytes(&names->texts, id));
    return pv_intern_bytes(&names->texts, id);
}

static uint32_t add_text(struct pv_node_names *names, const char *text, uint64_t *identity)
{
    *identity = pv_hash_bytes(text, strlen(text) + 1, *identity);
    return pv_intern_add(&names->texts, text, strlen(text));
}

uint32_t pv_node_names_add(struct pv_node_names *names, const char *function, const char *path,
                           int32_t first_line)
{
    struct function entry = {
        .first_line = first_line,
        .language = path ? PV_LANGUAGE_JAVASCRIPT : PV_LANGUAGE_NONE,
    };
    uint64_t identity = pv_hash_bytes(&entry, sizeof(entry), pv_hash_secret());
    entry.name = add_text(names, *function ? function : "<anonymous>", &identity);
    entry.file = add_text(names, path ?: "", &identity);
    uint32_t id = pv_intern_add(&names->functions, &entry, sizeof(entry));
    if (id == names->identities.count)
        PV_PUSH(&names->identities, identity | 1);
    return id;
}

struct pv_code_place pv_node_names_place(const struct pv_node_names *names, uint32_t name,
                                         int32_t line)
{
    return (struct pv_code_place){name, names->identities.items[name], .position = line};
}

static const char *shorten(const char *file)
{
    const char *in_package = NULL;
    for (const char *rest = file; (rest = strstr(rest, PACKAGES)); rest++)
        in_package = rest + strlen(PACKAGES);
    return in_package ?: *file == '/' ? pv_base_name(file) : file;
}

bool pv_node_names_describe(const struct pv_node_names *names, const struct pv_code_place *place,
                            struct pv_jit_name *name)
{
    if (place->code >= names->identities.count ||
        names->identities.items[place->code] != place->identity)
        return false;
    const struct function *entry = pv_intern_bytes(&names->functions, (uint32_t)place->code);
    const char *file = pv_intern_bytes(&names->texts, entry->file);
    *name = (struct pv_jit_name){
        .language = entry->language,
        .function = pv_intern_bytes(&names->texts, entry->name),
        .file = file,
        .short_file = shorten(file),
        .line = *file ? place->position ?: entry->first_line : 0,
        .first_line = *file ? entry->first_line : 0,
    };
    return true;
}

size_t pv_node_names_size(const struct pv_node_names *names)
{
    return names->texts.size +
           (names->texts.entries.count + names->scripts.count + names->identities.count) * OVERHEAD;
}

void pv_node_names_release(struct pv_node_names *names)
{
    pv_intern_release(&names->texts);
    pv_intern_release(&names->functions);
    pv_map_release(&names->scripts);
    PV_ARRAY_RELEASE(&names->identities);
    *names = (struct pv_node_names){0};
}
