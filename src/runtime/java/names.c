#include "runtime/java/names.h"

#include "base/hash.h"
#include "runtime/java/vm.h"

#define LAMBDA "$$Lambda"

/* An entry is the first line, the function, a NUL, and the file, which a stub lacks. */
static void begin_entry(struct pv_java_names *names, int32_t first_line)
{
    pv_text_cut(&names->scratch, 0);
    pv_text_add_bytes(&names->scratch, &first_line, sizeof(first_line));
}

static uint32_t end_entry(struct pv_java_names *names)
{
    const char *bytes = pv_text_string(&names->scratch);
    size_t size = pv_text_length(&names->scratch);
    uint32_t id = pv_intern_add(&names->entries, bytes, size);
    if (id == names->identities.count)
        PV_PUSH(&names->identities, pv_hash_bytes(bytes, size, pv_hash_secret()) | 1);
    return id;
}

static void cut_after(struct pv_cursor *text, const char *mark, size_t kept)
{
    const uint8_t *found = text->left ? memmem(text->next, text->left, mark, strlen(mark)) : NULL;
    if (found)
        text->left = (size_t)(found - text->next) + kept;
}

uint32_t pv_java_names_add_method(struct pv_java_names *names, struct pv_cursor class,
                                  struct pv_cursor method, struct pv_cursor source,
                                  int32_t first_line)
{
    /* A hidden class has its address in its name, and a lambda's a serial number. They would set
     * one run apart from the next. */
    cut_after(&class, "+0x", 0);
    cut_after(&class, LAMBDA, strlen(LAMBDA));
    struct pv_cursor package = class;
    bool has_package = pv_cursor_after_last(&package, '/', &class);

    struct pv_text *text = &names->scratch;
    begin_entry(names, first_line);
    pv_java_add_symbol(text, class);
    pv_text_add(text, ".");
    pv_java_add_symbol(text, method);
    pv_text_add_bytes(text, "", 1);
    if (has_package) {
        pv_java_add_symbol(text, package);
        pv_text_add(text, "/");
    }
    pv_java_add_symbol(text, source.left ? source : class);
    pv_text_add(text, source.left ? "" : ".class");
    return end_entry(names);
}

uint32_t pv_java_names_add_stub(struct pv_java_names *names, const char *name)
{
    begin_entry(names, 0);
    pv_text_add_bytes(&names->scratch, name, strlen(name) + 1);
    return end_entry(names);
}

struct pv_code_place pv_java_names_place(const struct pv_java_names *names,
                                         struct pv_java_place place)
{
    return (struct pv_code_place){place.name, names->identities.items[place.name],
                                  .position = place.line};
}

bool pv_java_names_describe(const struct pv_java_names *names, const struct pv_code_place *place,
                            struct pv_jit_name *name)
{
    if (place->code >= names->identities.count ||
        names->identities.items[place->code] != place->identity)
        return false;
    const int32_t *first_line = pv_intern_bytes(&names->entries, (uint32_t)place->code);
    const char *function = (const char *)(first_line + 1);
    const char *file = function + strlen(function) + 1;
    *name = (struct pv_jit_name){
        .language = *file ? PV_LANGUAGE_JAVA : PV_LANGUAGE_NONE,
        .function = function,
        .file = file,
        .short_file = pv_base_name(file),
        .line = place->position,
        .first_line = *first_line,
    };
    return true;
}

void pv_java_names_release(struct pv_java_names *names)
{
    pv_intern_release(&names->entries);
    PV_ARRAY_RELEASE(&names->identities);
    pv_text_release(&names->scratch);
    *names = (struct pv_java_names){0};
}
