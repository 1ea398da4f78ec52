#include "native/symbolize/kernel_symbols.h"

#include <ctype.h>
#include <stdio.h>

#include "base/cursor.h"
#include "base/log.h"

enum {
    LINE_SIZE = 1024,       /* names have at most 512 bytes */
    SYMBOL_LIMIT = 1 << 21, /* ten times those of a large kernel with its modules */
    /* The list gives no sizes. Further on than this lies code that was loaded after it was read. */
    FUNCTION_SIZE_LIMIT = 64 << 10,
};

/* A line is "ADDRESS TYPE NAME", and then a tab and the module if there is one. */
static void add_line(struct pv_kernel_symbols *symbols, const char *text)
{
    struct pv_cursor line = pv_cursor_over(text, strcspn(text, "\t\n"));
    uint64_t address;
    char type;
    if (!pv_cursor_number(&line, 16, &address) || !address || !pv_cursor_literal(&line, " ") ||
        !PV_CURSOR_GET(&line, &type) || !pv_cursor_literal(&line, " "))
        return;
    struct pv_cursor padding = line;
    if ((tolower(type) != 't' && tolower(type) != 'w') || pv_cursor_literal(&padding, "__pfx_"))
        return;
    /* A system call without arguments has one entry for 32-bit and 64-bit programs, under both
     * names, which are listed one after the other. */
    struct pv_cursor name = line;
    if (symbols->list.count && symbols->list.items[symbols->list.count - 1].address == address &&
        pv_cursor_literal(&name, "__x64_"))
        symbols->list.count--;
    PV_PUSH(&symbols->list, (struct pv_kernel_symbol){address, pv_text_length(&symbols->names)});
    pv_text_add_bytes(&symbols->names, line.next, line.left);
    pv_text_add_bytes(&symbols->names, "", 1);
}

/* Of several names for one address, the first listed sorts last, and so is the one found. */
static int compare_symbols(const void *left, const void *right)
{
    const struct pv_kernel_symbol *a = left, *b = right;
    return PV_COMPARE(a->address, b->address) ?: PV_COMPARE(b->name, a->name);
}

bool pv_kernel_symbols_read(struct pv_kernel_symbols *symbols)
{
    FILE *file = fopen("/proc/kallsyms", "re");
    if (!file)
        return false;
    for (char line[LINE_SIZE]; symbols->list.count < SYMBOL_LIMIT && fgets(line, LINE_SIZE, file);)
        add_line(symbols, line);
    fclose(file);
    PV_SORT(&symbols->list, compare_symbols);
    return symbols->list.count != 0;
}

void pv_kernel_symbols_read_or_note(struct pv_kernel_symbols *symbols)
{
    if (!pv_kernel_symbols_read(symbols))
        pv_log_note("kernel frames will have no names; that takes CAP_SYSLOG, and "
                    "kernel.kptr_restrict below 2");
}

const char *pv_kernel_symbols_find(const struct pv_kernel_symbols *symbols, uint64_t address)
{
    size_t below = PV_COUNT_UP_TO(&symbols->list, address, address);
    if (below == 0 || address - symbols->list.items[below - 1].address >= FUNCTION_SIZE_LIMIT)
        return NULL;
    return pv_text_string(&symbols->names) + symbols->list.items[below - 1].name;
}

const char *const *pv_kernel_symbols_name_stack(struct pv_kernel_symbols *symbols,
                                                const uint64_t *addresses, size_t count)
{
    symbols->stack.count = 0;
    /* A return address lies just past its call, which may be a function's last instruction. */
    for (size_t i = 0; i < count; i++)
        PV_PUSH(&symbols->stack, pv_kernel_symbols_find(symbols, addresses[i] - (i > 0)));
    PV_PUSH(&symbols->stack, NULL);
    return symbols->stack.items;
}

void pv_kernel_symbols_release(struct pv_kernel_symbols *symbols)
{
    PV_ARRAY_RELEASE(&symbols->stack);
    PV_ARRAY_RELEASE(&symbols->list);
    pv_text_release(&symbols->names);
}
