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
    bool tried_symbols, tried_debug_info;
    struct pv_elf *debug_file, *embedded;
    struct pv_symbols full, dynamic;
    struct pv_go_table go;
    struct pv_debug_info *debug_info;
    struct pv_cython_lines cython;
};

/* Builds a result. Its strings are offsets into `text`, which may yet move. */
struct builder {
    struct pv_text text;
    size_t count;
    struct {
        size_t name, file;
        uint32_t line;
        enum pv_function_role role;
    } functions[PV_INLINE_LIMIT];
};

static void builder_release(struct builder *builder)
{
    pv_text_release(&builder->text);
}

struct pv_module_symbolizer *pv_module_symbolizer_new(const struct pv_module *module)
{
    struct pv_module_symbolizer *symbolizer = PV_NEW(struct pv_module_symbolizer);
    symbolizer->module = module;
    return symbolizer;
}

void pv_module_symbolizer_free(struct pv_module_symbolizer *symbolizer)
{
    pv_module_symbolizer_unload(symbolizer);
    pv_elf_free(symbolizer->debug_file);
    free(symbolizer);
}

size_t pv_module_symbolizer_size(const struct pv_module_symbolizer *symbolizer)
{
    size_t symbols = symbolizer->full.list.count + symbolizer->dynamic.list.count;
    return pv_debug_info_size(symbolizer->debug_info) + symbols * sizeof(struct pv_symbol) +
           (symbolizer->embedded ? symbolizer->embedded->size : 0) +
           symbolizer->cython.statements.count * sizeof(struct pv_cython_statement);
}

/* The debug file stays open, as it may not be found again. */
void pv_module_symbolizer_unload(struct pv_module_symbolizer *symbolizer)
{
    pv_cython_lines_release(&symbolizer->cython);
    pv_debug_info_free(symbolizer->debug_info);
    pv_symbols_release(&symbolizer->full);
    pv_symbols_release(&symbolizer->dynamic);
    pv_elf_free(symbolizer->embedded);
    *symbolizer = (struct pv_module_symbolizer){.module = symbolizer->module,
                                                .debug_file = symbolizer->debug_file};
}

static bool has_dwarf(const struct pv_elf *elf)
{
    return elf && pv_elf_section(elf, ".debug_info");
}

static void load_symbols(struct pv_module_symbolizer *symbolizer)
{
    const struct pv_elf *elf = symbolizer->module->elf;
    symbolizer->tried_symbols = true;
    struct pv_symbol_table table = pv_symbol_table_full(elf);
    if (!symbolizer->debug_file && (table.count == 0 || !has_dwarf(elf)))
        symbolizer->debug_file = pv_debug_file_open(symbolizer->module, CRC_LIMIT);
    /* A file's own table may have been stripped of its local symbols. */
    if (pv_symbol_table_full(symbolizer->debug_file).count > table.count)
        table = pv_symbol_table_full(symbolizer->debug_file);
    if (table.count == 0) {
        symbolizer->embedded = pv_elf_open_embedded(elf);
        table = pv_symbol_table_full(symbolizer->embedded);
    }
    pv_symbols_load(&symbolizer->full, table);
    /* A file's own table repeats the exported symbols, of which Node has 75,000. */
    struct pv_symbol_table dynamic = pv_symbol_table_dynamic(elf);
    if (table.elf != elf || table.count < dynamic.count)
        pv_symbols_load(&symbolizer->dynamic, dynamic);
}

bool pv_module_symbolizer_has_all_symbols(struct pv_module_symbolizer *symbolizer)
{
    if (!symbolizer->tried_symbols)
        load_symbols(symbolizer);
    return symbolizer->full.table.count > 0;
}

static char *find_symbol(struct pv_module_symbolizer *symbolizer, uint64_t address)
{
    struct pv_go_function function;
    if (pv_go_table_find(&symbolizer->go, symbolizer->module->elf, address, &function))
        return pv_go_table_name(&symbolizer->go, &function);
    if (!symbolizer->tried_symbols)
        load_symbols(symbolizer);
    bool is_stale = symbolizer->debug_file && pv_elf_has_changed(symbolizer->debug_file);
    char *symbol = is_stale ? NULL : pv_symbols_find(&symbolizer->full, address);
    return symbol ? symbol : pv_symbols_find(&symbolizer->dynamic, address);
}

static void find_source(struct pv_module_symbolizer *symbolizer, uint64_t address,
                        struct pv_inline_stack *stack)
{
    const struct pv_elf *elf =
        has_dwarf(symbolizer->module->elf) ? symbolizer->module->elf : symbolizer->debug_file;
    if (!symbolizer->tried_debug_info && has_dwarf(elf) && !pv_elf_has_changed(elf))
        symbolizer->debug_info = pv_debug_info_open(symbolizer->module, elf);
    symbolizer->tried_debug_info = true;
    if (symbolizer->debug_info)
        pv_debug_info_find(symbolizer->debug_info, address, stack);
}

static size_t add_text(struct builder *builder, const char *text)
{
    if (!text)
        return NO_TEXT;
    size_t offset = pv_text_length(&builder->text);
    pv_text_add_bytes(&builder->text, text, strlen(text) + 1);
    return offset;
}

/* In a distribution's packages the directory is itself relative, and the file's path already
 * includes it. */
static char *path_of(const char *directory, const char *file)
{
    if (!file)
        return NULL;
    if (file[0] == '/' || !directory || directory[0] != '/')
        return pv_strndup(file, strnlen(file, TEXT_LIMIT));
    return pv_sprintf("%.*s/%.*s", (int)TEXT_LIMIT, directory, (int)TEXT_LIMIT, file);
}

static void add_function(struct pv_module_symbolizer *symbolizer, struct builder *builder,
                         const char *directory, struct pv_inline_frame frame)
{
    PV_AUTO_FREE char *symbol = pv_strndup(frame.function, strnlen(frame.function, TEXT_LIMIT));
    PV_AUTO(pv_text) name = {0};
    pv_demangle(symbol, &name);
    enum pv_function_role role = pv_cython_rename(&name);
    PV_AUTO_FREE char *path = path_of(directory, frame.file);
    const char *file = path;
    if (role == PV_FUNCTION_CYTHON)
        pv_cython_lines_map(&symbolizer->cython, symbolizer->module, &file, &frame.line);
    size_t i = builder->count++;
    builder->functions[i].name = add_text(builder, pv_text_string(&name));
    builder->functions[i].file = add_text(builder, file);
    builder->functions[i].line = frame.line;
    builder->functions[i].role = role;
}

static void add_functions(struct pv_module_symbolizer *symbolizer, struct builder *builder,
                          const char *symbol, struct pv_inline_stack *stack)
{
    /* The symbol is the better name for the outermost function: DWARF knows no aliases. */
    if (symbol) {
        stack->count = PV_MAX(stack->count, 1U);
        stack->frames[stack->count - 1].function = symbol;
    }
    for (size_t i = 0; i < stack->count; i++)
        if (stack->frames[i].function && stack->frames[i].function[0])
            add_function(symbolizer, builder, stack->directory, stack->frames[i]);
}

static void add_stub(struct builder *builder, const char *target)
{
    PV_AUTO(pv_text) name = {0};
    pv_demangle(target, &name);
    pv_text_add(&name, "@plt");
    builder->functions[0].name = add_text(builder, pv_text_string(&name));
    builder->functions[0].file = NO_TEXT;
    builder->count = 1;
}

static struct pv_symbolized *finish(struct builder *builder, const char *symbol)
{
    size_t symbol_offset = add_text(builder, symbol);
    size_t head = sizeof(struct pv_symbolized) + builder->count * sizeof(struct pv_native_function);
    struct pv_symbolized *name = pv_alloc(1, head + pv_text_length(&builder->text));
    char *text = (char *)name + head;
    memcpy(text, pv_text_string(&builder->text), pv_text_length(&builder->text));
    name->symbol = symbol ? text + symbol_offset : NULL;
    name->count = builder->count;
    for (size_t i = 0; i < builder->count; i++) {
        size_t file = builder->functions[i].file;
        name->functions[i] = (struct pv_native_function){
            .name = text + builder->functions[i].name,
            .file = file == NO_TEXT ? NULL : text + file,
            .line = builder->functions[i].line,
            .role = builder->functions[i].role,
        };
    }
    return name;
}

struct pv_symbolized *pv_module_symbolizer_lookup(struct pv_module_symbolizer *symbolizer,
                                                  uint64_t address, enum pv_symbolize_detail detail)
{
    PV_AUTO(builder) builder = {0};
    if (pv_elf_has_changed(symbolizer->module->elf))
        return finish(&builder, NULL);
    PV_AUTO_FREE char *symbol = find_symbol(symbolizer, address);
    PV_AUTO_FREE char *stub_target =
        symbol ? NULL : pv_plt_target(symbolizer->module->elf, address);
    if (stub_target) {
        add_stub(&builder, stub_target);
        return finish(&builder, NULL);
    }
    struct pv_inline_stack stack = {0};
    if (detail == PV_SYMBOLIZE_SOURCE)
        find_source(symbolizer, address, &stack);
    add_functions(symbolizer, &builder, symbol, &stack);
    return finish(&builder, symbol);
}
