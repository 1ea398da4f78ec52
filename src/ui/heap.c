#include "ui/heap.h"

#include <inttypes.h>
#include <string.h>

#include "profile/model/values.h"
#include "ui/terminal/row_printer.h"

enum {
    SIZE_COLUMNS = 11,
    COUNT_COLUMNS = 12,
    FIGURES_COLUMNS = SIZE_COLUMNS + 8 + COUNT_COLUMNS + 2,
};

/* A figure, as a value that can be passed to printf(). */
struct spelled {
    char text[32];
};

static struct spelled size_of(uint64_t bytes)
{
    PV_AUTO(pv_text) text = {0};
    struct spelled spelled;
    pv_values_format("bytes", (double)bytes, &text);
    snprintf(spelled.text, sizeof(spelled.text), "%s", pv_text_string(&text));
    return spelled;
}

static struct spelled count_of(uint64_t count)
{
    char digits[24];
    struct spelled spelled = {0};
    for (int length = sprintf(digits, "%" PRIu64, count), i = 0, end = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            spelled.text[end++] = ',';
        spelled.text[end++] = digits[i];
    }
    return spelled;
}

static void print_share(struct pv_row_printer *rows, uint64_t bytes, uint64_t whole)
{
    pv_row_printer_printf(rows, PV_SGR_PLAIN, "%*s %6.1f%%", SIZE_COLUMNS, size_of(bytes).text,
                          100.0 * (double)bytes / (double)PV_MAX(whole, 1U));
}

static void print_memory(struct pv_row_printer *rows, const struct pv_heap_snapshot *snapshot)
{
    static const char *const names[PV_MEMORY_SWAP] = {
        [PV_MEMORY_OBJECTS] = "Python objects",
        [PV_MEMORY_ALLOCATOR_FREE] = "free in Python's allocator",
        [PV_MEMORY_MALLOC_USED] = "malloc, in use by other code",
        [PV_MEMORY_MALLOC_FREE] = "malloc, free",
        [PV_MEMORY_OTHER_ALLOCATOR] = "in use or free in ",
        [PV_MEMORY_STACKS] = "stacks",
        [PV_MEMORY_FILES] = "mapped files",
        [PV_MEMORY_SHARED_MEMORY] = "shared memory",
        [PV_MEMORY_UNEXPLAINED] = "unexplained",
    };
    const struct pv_memory_use *use = &snapshot->memory;
    pv_row_printer_say(rows, PV_SGR_STRONG, "%s: %s",
                       snapshot->is_core ? "Memory in the core" : "Resident memory",
                       size_of(use->resident).text);
    for (size_t i = 0; i < PV_COUNT(names); i++) {
        if (!use->parts[i] && i != PV_MEMORY_UNEXPLAINED)
            continue;
        print_share(rows, use->parts[i], use->resident);
        pv_row_printer_printf(rows, PV_SGR_PLAIN, "  %s%s", names[i],
                              i == PV_MEMORY_OTHER_ALLOCATOR ? use->other_allocator : "");
        pv_row_printer_end_row(rows);
    }
    if (!snapshot->is_core)
        pv_row_printer_say(rows, PV_SGR_PLAIN, "%*s%8s  in swap, besides", SIZE_COLUMNS,
                           size_of(use->parts[PV_MEMORY_SWAP]).text, "");
    if (use->is_forked)
        pv_row_printer_say(rows, PV_SGR_PLAIN,
                           "Since a fork, %s is still shared, and %s was copied or is new.",
                           size_of(use->shared).text, size_of(use->copied).text);
}

static void print_figures(struct pv_row_printer *rows, uint64_t bytes, uint64_t whole,
                          uint64_t count)
{
    print_share(rows, bytes, whole);
    pv_row_printer_printf(rows, PV_SGR_PLAIN, "%*s  ", COUNT_COLUMNS, count_of(count).text);
}

static void print_columns(struct pv_row_printer *rows, const char *last)
{
    pv_row_printer_say(rows, PV_SGR_FAINT, "%*s%8s%*s  %s", SIZE_COLUMNS, "bytes", "share",
                       COUNT_COLUMNS, "objects", last);
}

static void print_omission(struct pv_row_printer *rows, size_t count, size_t limit)
{
    if (count > limit)
        pv_row_printer_say(rows, PV_SGR_FAINT, "%*s(%zu more; --limit all shows them)",
                           FIGURES_COLUMNS, "", count - limit);
}

static void print_types(struct pv_row_printer *rows, const struct pv_heap_types *types,
                        size_t limit)
{
    pv_row_printer_say(rows, PV_SGR_STRONG, "Types: %s in %s objects", size_of(types->bytes).text,
                       count_of(types->count).text);
    print_columns(rows, "type");
    for (size_t i = 0; i < PV_MIN(types->list.count, limit); i++) {
        const struct pv_heap_type *type = &types->list.items[i];
        print_figures(rows, type->bytes, types->bytes, type->count);
        pv_row_printer_say(rows, PV_SGR_PLAIN, "%s", type->name);
    }
    print_omission(rows, types->list.count, limit);
}

static void print_holder(struct pv_row_printer *rows, const struct pv_holder *holder,
                         uint64_t whole)
{
    print_figures(rows, holder->bytes, whole, holder->count);
    const char *remark = holder->is_rest ? "the rest" : holder->type;
    pv_row_printer_say(rows, PV_SGR_PLAIN, "%s%s%s%s", holder->path, remark ? "  <" : "",
                       remark ?: "", remark ? ">" : "");
    if (holder->mostly)
        pv_row_printer_say(rows, PV_SGR_FAINT, "%*s  mostly %s  <%s>", FIGURES_COLUMNS, "",
                           holder->mostly, holder->mostly_type);
    if (holder->also)
        pv_row_printer_say(rows, PV_SGR_FAINT, "%*s  also held by %s", FIGURES_COLUMNS, "",
                           holder->also);
}

static void print_holders(struct pv_row_printer *rows, const struct pv_heap_snapshot *snapshot,
                          size_t limit)
{
    pv_row_printer_say(rows, PV_SGR_STRONG, "Holders: what would be freed if each went");
    print_columns(rows, "path");
    for (size_t i = 0; i < PV_MIN(snapshot->holders.count, limit); i++)
        print_holder(rows, &snapshot->holders.items[i], snapshot->types.bytes);
    print_omission(rows, snapshot->holders.count, limit);
}

void pv_heap_describe_losses(const struct pv_heap_snapshot *snapshot, struct pv_text *text)
{
    const struct pv_heap_losses *losses = &snapshot->losses;
    size_t start = pv_text_length(text);
    if (losses->objects)
        pv_text_printf(text, "%s object%s, ", count_of(losses->objects).text,
                       losses->objects == 1 ? "" : "s");
    if (losses->references)
        pv_text_printf(text, "%s reference%s, ", count_of(losses->references).text,
                       losses->references == 1 ? "" : "s");
    if (losses->bytes)
        pv_text_printf(text, "%s of memory, ", size_of(losses->bytes).text);
    if (pv_text_length(text) == start)
        return;
    pv_text_cut(text, pv_text_length(text) - strlen(", "));
    pv_text_printf(text, " could not be read, as %s",
                   snapshot->is_core                        ? "the core lacks them"
                   : snapshot->memory.parts[PV_MEMORY_SWAP] ? "it ran on or is partly in swap"
                                                            : "it ran on meanwhile");
    if (snapshot->has_holders)
        pv_text_add(text, "; some objects may wrongly be shown as held only by C code");
}

void pv_heap_print(FILE *out, const struct pv_heap_snapshot *snapshot, size_t limit)
{
    PV_AUTO(pv_row_printer) rows;
    pv_row_printer_init(&rows, out);
    pv_row_printer_say(&rows, PV_SGR_PLAIN, "Process %d: %s", snapshot->pid, snapshot->command);
    pv_row_printer_say(&rows, PV_SGR_PLAIN, "%s", snapshot->runtime);
    pv_row_printer_end_row(&rows);
    print_memory(&rows, snapshot);
    pv_row_printer_end_row(&rows);
    print_types(&rows, &snapshot->types, limit);
    if (!snapshot->has_holders)
        return;
    pv_row_printer_end_row(&rows);
    print_holders(&rows, snapshot, limit);
}
