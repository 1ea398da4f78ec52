#include "native/symbolize/module_symbolizer.h"

#include <limits.h>
#include <string.h>

#include "base/alloc.h"
#include "native/dwarf/debug_info.h"
#include "native/elf/debug_file.h"
#include "native/elf/elf_section.h"
#include "native/elf/symbols.h"
#include "native/symbolize/cython_lines.h"
#include "native/symbolize/cython_name.h"
#include "native/symbolize/demangle.h"
#include "native/symbolize/go_table.h"
#include "native/symbolize/plt.h"

/* Reading this much for a CRC takes a few seconds. */
#define CRC_LIMIT ((uint64_t)2 << 30)

/* For a name or a path out of DWARF. */
#define TEXT_LIMIT ((size_t)PATH_MAX)

#define NO_TEXT SIZE_MAX

struct pv_module_symbolizer {
    const struct pv_module *module;
    bool tried_symbols, tried_source;
    struct pv_elf *debug_file, *embedded;
    struct pv_symbols full, dynamic;
    struct pv_go_table go;
    struct pv_debug_info *source;
    struct pv_cython_lines cython;
};

/* A name in the making. Its strings are offsets into `text`, which may yet move. */
struct draft {
    struct pv_text text;
    size_t count;
    struct {
        size_t name, file;
        uint32_t line;
        enum pv_function_role role;
    } functions[PV_INLINE_LIMIT];
};

static void draft_release(struct draft *draft)
{
    pv_text_release(&draft->text);
}

struct pv_module_symbolizer *pv_module_symbolizer_new(const struct pv_module *module)
{
    struct pv_module_symbolizer *namer = PV_NEW(struct pv_module_symbolizer);
    namer->module = module;
    return namer;
}

void pv_module_symbolizer_free(struct pv_module_symbolizer *namer)
{
    pv_module_symbolizer_unload(namer);
    pv_elf_free(namer->debug_file);
    free(namer);
}

size_t pv_module_symbolizer_size(const struct pv_module_symbolizer *namer)
{
    size_t symbols = namer->full.list.count + namer->dynamic.list.count;
    return pv_debug_info_size(namer->source) + symbols * sizeof(struct pv_symbol) +
           (namer->embedded ? namer->embedded->size : 0) +
           namer->cython.marks.count * sizeof(struct pv_cython_mark);
}

/* The debug file stays open, as it may not be found again. */
void pv_module_symbolizer_unload(struct pv_module_symbolizer *namer)
{
    pv_cython_lines_release(&namer->cython);
    pv_debug_info_free(namer->source);
    pv_symbols_release(&namer->full);
    pv_symbols_release(&namer->dynamic);
    pv_elf_free(namer->embedded);
    *namer =
        (struct pv_module_symbolizer){.module = namer->module, .debug_file = namer->debug_file};
}

static bool has_dwarf(const struct pv_elf *elf)
{
    return elf && pv_elf_section(elf, ".debug_info");
}

static void load_symbols(struct pv_module_symbolizer *namer)
{
    const struct pv_elf *elf = namer->module->elf;
    namer->tried_symbols = true;
    struct pv_symbol_table table = pv_symbol_table_full(elf);
    if (!namer->debug_file && (table.count == 0 || !has_dwarf(elf)))
        namer->debug_file = pv_debug_file_open(namer->module, CRC_LIMIT);
    /* A file's own table may have been stripped of its local symbols. */
    if (pv_symbol_table_full(namer->debug_file).count > table.count)
        table = pv_symbol_table_full(namer->debug_file);
    if (table.count == 0) {
        namer->embedded = pv_elf_open_embedded(elf);
        table = pv_symbol_table_full(namer->embedded);
    }
    pv_symbols_load(&namer->full, table);
    /* A file's own table repeats the exported symbols, of which Node has 75,000. */
    struct pv_symbol_table dynamic = pv_symbol_table_dynamic(elf);
    if (table.elf != elf || table.count < dynamic.count)
        pv_symbols_load(&namer->dynamic, dynamic);
}

bool pv_module_symbolizer_has_all_symbols(struct pv_module_symbolizer *namer)
{
    if (!namer->tried_symbols)
        load_symbols(namer);
    return namer->full.table.count > 0;
}

static char *find_symbol(struct pv_module_symbolizer *namer, uint64_t address)
{
    struct pv_go_function function;
    if (pv_go_table_find(&namer->go, namer->module->elf, address, &function))
        return pv_go_table_name(&namer->go, &function);
    if (!namer->tried_symbols)
        load_symbols(namer);
    bool is_stale = namer->debug_file && pv_elf_has_changed(namer->debug_file);
    char *symbol = is_stale ? NULL : pv_symbols_find(&namer->full, address);
    return symbol ? symbol : pv_symbols_find(&namer->dynamic, address);
}

static void find_source(struct pv_module_symbolizer *namer, uint64_t address,
                        struct pv_source_chain *chain)
{
    const struct pv_elf *elf =
        has_dwarf(namer->module->elf) ? namer->module->elf : namer->debug_file;
    if (!namer->tried_source && has_dwarf(elf) && !pv_elf_has_changed(elf))
        namer->source = pv_debug_info_open(namer->module, elf);
    namer->tried_source = true;
    if (namer->source)
        pv_debug_info_find(namer->source, address, chain);
}

static size_t add_text(struct draft *draft, const char *text)
{
    if (!text)
        return NO_TEXT;
    size_t offset = pv_text_length(&draft->text);
    pv_text_add_bytes(&draft->text, text, strlen(text) + 1);
    return offset;
}

/* In a distribution's packages the folder is itself relative, and libdw has already applied it. */
static char *path_of(const char *folder, const char *file)
{
    if (!file)
        return NULL;
    if (file[0] == '/' || !folder || folder[0] != '/')
        return pv_strndup(file, strnlen(file, TEXT_LIMIT));
    return pv_sprintf("%.*s/%.*s", (int)TEXT_LIMIT, folder, (int)TEXT_LIMIT, file);
}

static void add_function(struct pv_module_symbolizer *namer, struct draft *draft,
                         const char *folder, struct pv_native_place place)
{
    PV_AUTO_FREE char *symbol = pv_strndup(place.function, strnlen(place.function, TEXT_LIMIT));
    PV_AUTO(pv_text) name = {0};
    pv_demangle(symbol, &name);
    enum pv_function_role role = pv_cython_rename(&name);
    PV_AUTO_FREE char *path = path_of(folder, place.file);
    const char *file = path;
    if (role == PV_FUNCTION_CYTHON)
        pv_cython_lines_map(&namer->cython, namer->module, &file, &place.line);
    size_t i = draft->count++;
    draft->functions[i].name = add_text(draft, pv_text_string(&name));
    draft->functions[i].file = add_text(draft, file);
    draft->functions[i].line = place.line;
    draft->functions[i].role = role;
}

static void add_functions(struct pv_module_symbolizer *namer, struct draft *draft,
                          const char *symbol, struct pv_source_chain *chain)
{
    /* The symbol is the better name for the outermost function: DWARF knows no aliases. */
    if (symbol) {
        chain->count = PV_MAX(chain->count, 1U);
        chain->places[chain->count - 1].function = symbol;
    }
    for (size_t i = 0; i < chain->count; i++)
        if (chain->places[i].function && chain->places[i].function[0])
            add_function(namer, draft, chain->folder, chain->places[i]);
}

static void add_stub(struct draft *draft, const char *target)
{
    PV_AUTO(pv_text) name = {0};
    pv_demangle(target, &name);
    pv_text_add(&name, "@plt");
    draft->functions[0].name = add_text(draft, pv_text_string(&name));
    draft->functions[0].file = NO_TEXT;
    draft->count = 1;
}

static struct pv_symbolized *finish(struct draft *draft, const char *symbol)
{
    size_t symbol_offset = add_text(draft, symbol);
    size_t head = sizeof(struct pv_symbolized) + draft->count * sizeof(struct pv_native_function);
    struct pv_symbolized *name = pv_alloc(1, head + pv_text_length(&draft->text));
    char *text = (char *)name + head;
    memcpy(text, pv_text_string(&draft->text), pv_text_length(&draft->text));
    name->symbol = symbol ? text + symbol_offset : NULL;
    name->count = draft->count;
    for (size_t i = 0; i < draft->count; i++) {
        size_t file = draft->functions[i].file;
        name->functions[i] = (struct pv_native_function){
            .name = text + draft->functions[i].name,
            .file = file == NO_TEXT ? NULL : text + file,
            .line = draft->functions[i].line,
            .role = draft->functions[i].role,
        };
    }
    return name;
}

struct pv_symbolized *pv_module_symbolizer_lookup(struct pv_module_symbolizer *namer,
                                                  uint64_t address, enum pv_symbolize_detail detail)
{
    PV_AUTO(draft) draft = {0};
    if (pv_elf_has_changed(namer->module->elf))
        return finish(&draft, NULL);
    PV_AUTO_FREE char *symbol = find_symbol(namer, address);
    PV_AUTO_FREE char *stub_target = symbol ? NULL : pv_plt_target(namer->module->elf, address);
    if (stub_target) {
        add_stub(&draft, stub_target);
        return finish(&draft, NULL);
    }
    struct pv_source_chain chain = {0};
    if (detail == PV_SYMBOLIZE_SOURCE)
        find_source(namer, address, &chain);
    add_functions(namer, &draft, symbol, &chain);
    return finish(&draft, symbol);
}
