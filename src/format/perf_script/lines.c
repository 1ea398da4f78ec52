#include "format/perf_script/lines.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/text.h"
#include "format/frame_text.h"
#include "format/reader.h"

enum {
    LONGEST_COMMAND = 64 /* the kernel's has 15 bytes */
};

#define KERNEL_START UINT64_C(0xffff000000000000)

static bool is(struct pv_cursor text, const char *literal)
{
    return pv_cursor_literal(&text, literal) && !text.left;
}

/* perf prints -1 for an id that it does not know. */
static bool take_id(struct pv_cursor *text, int32_t *id)
{
    uint64_t number = 0;
    pv_cursor_skip_blanks(text);
    if (!pv_cursor_literal(text, "-1") &&
        (!pv_cursor_number(text, 10, &number) || number > INT32_MAX))
        return false;
    *id = (int32_t)number;
    return true;
}

static bool take_time(struct pv_cursor *text, int64_t *time)
{
    uint64_t seconds, fraction;
    if (!pv_cursor_number(text, 10, &seconds) || seconds > PV_LONGEST_RUN / PV_SECOND ||
        !pv_cursor_literal(text, "."))
        return false;
    size_t before = text->left;
    if (!pv_cursor_number(text, 10, &fraction) || before - text->left > 9)
        return false;
    for (size_t digits = before - text->left; digits < 9; digits++)
        fraction *= 10;
    *time = (int64_t)(seconds * PV_SECOND + fraction);
    return pv_cursor_literal(text, ":");
}

static bool take_ids_and_time(struct pv_cursor *text, struct pv_perf_heading *heading)
{
    heading->pid = 0;
    if (!take_id(text, &heading->tid))
        return false;
    if (pv_cursor_literal(text, "/")) {
        heading->pid = heading->tid;
        if (!take_id(text, &heading->tid))
            return false;
    }
    if (!pv_cursor_literal(text, " "))
        return false;
    pv_cursor_skip_blanks(text);
    int32_t cpu;
    if (pv_cursor_literal(text, "[") && !(take_id(text, &cpu) && pv_cursor_literal(text, "]")))
        return false;
    return take_time(text, &heading->time);
}

/* A hybrid CPU has one event under two names. A tracepoint's name has a colon of its own. */
static struct pv_cursor plain_event(struct pv_cursor event)
{
    struct pv_cursor name = event, modifiers;
    if ((pv_cursor_literal(&name, "cpu_core/") || pv_cursor_literal(&name, "cpu_atom/")) &&
        pv_cursor_until(&name, '/', &modifiers))
        event = modifiers;
    name = event;
    if (!pv_cursor_after_last(&name, ':', &modifiers))
        return event;
    for (char letter; PV_CURSOR_GET(&modifiers, &letter);)
        if (!strchr("ukhIGHpPSDWeb", letter))
            return event;
    return name;
}

static void take_event(struct pv_cursor text, struct pv_perf_heading *heading)
{
    struct pv_cursor rest = text, word;
    uint64_t period;
    heading->period = 0;
    if (pv_cursor_number(&rest, 10, &period) && (!rest.left || pv_cursor_literal(&rest, " "))) {
        heading->period = period;
        text = rest;
    }
    pv_cursor_skip_blanks(&text);
    rest = text;
    bool has_event = pv_cursor_until(&rest, ' ', &word) &&
                     (pv_cursor_literal_at_end(&word, ":") ||
                      pv_cursor_literal(&(struct pv_cursor){word.next, word.left}, "PERF_RECORD_"));
    heading->event = has_event ? plain_event(word) : pv_cursor_over("", 0);
    heading->rest = has_event ? rest : text;
}

/* A command may hold spaces and numbers, so each space is tried as its end. */
bool pv_perf_parse_heading(struct pv_cursor line, struct pv_perf_heading *heading)
{
    pv_cursor_skip_blanks(&line);
    struct pv_cursor after = line, word;
    while (line.left - after.left <= LONGEST_COMMAND && pv_cursor_until(&after, ' ', &word)) {
        heading->command = pv_cursor_over(line.next, (size_t)(word.next - line.next) + word.left);
        pv_cursor_skip_blanks(&after);
        struct pv_cursor rest = after;
        if (take_ids_and_time(&rest, heading)) {
            take_event(rest, heading);
            return true;
        }
    }
    return false;
}

bool pv_perf_is_frame(struct pv_cursor line)
{
    uint64_t address;
    return pv_cursor_number(&line, 16, &address) && (!line.left || pv_cursor_literal(&line, " "));
}

static void drop_offset(struct pv_cursor *symbol)
{
    struct pv_cursor name = *symbol, offset;
    if (pv_cursor_after_last(&name, '+', &offset) && pv_cursor_literal(&offset, "0x"))
        *symbol = name;
}

/* `python -X perf` names a function "py::NAME:FILE". */
static bool name_python(struct pv_profile *profile, struct pv_cursor symbol, struct pv_frame *frame)
{
    struct pv_cursor name;
    if (!pv_cursor_literal(&symbol, "py::") || !pv_cursor_until(&symbol, ':', &name) ||
        !symbol.left)
        return false;
    frame->name = pv_reader_string(profile, name);
    frame->file = pv_reader_string(profile, symbol);
    return true;
}

static pv_string_id module_of(struct pv_profile *profile, struct pv_cursor file)
{
    if (is(file, "[unknown]") || is(file, "inlined"))
        return 0;
    if (pv_cursor_literal_at_end(&file, ".map"))
        return pv_profile_add_string(profile, PV_GENERATED_MODULE);
    pv_cursor_literal_at_end(&file, " (deleted)");
    return pv_reader_string(profile, file);
}

pv_frame_id pv_perf_parse_frame(struct pv_profile *profile, struct pv_cursor line)
{
    uint64_t address = 0;
    pv_cursor_number(&line, 16, &address);
    struct pv_cursor symbol = line, file = pv_frame_text_take_place(&symbol);
    pv_cursor_skip_blanks(&symbol);
    drop_offset(&symbol);
    struct pv_frame frame = {.kind = PV_FRAME_PYTHON};
    if (name_python(profile, symbol, &frame))
        return pv_profile_add_frame(profile, &frame);
    bool is_kernel =
        is(file, "[kernel.kallsyms]") || (address >= KERNEL_START && !is(file, "[unknown]"));
    frame.kind = is_kernel ? PV_FRAME_KERNEL : PV_FRAME_NATIVE;
    frame.module =
        is_kernel ? pv_profile_add_string(profile, PV_KERNEL_MODULE) : module_of(profile, file);
    if (symbol.left && !is(symbol, "[unknown]")) {
        frame.name = pv_reader_string(profile, symbol);
    } else if (frame.module) {
        PV_AUTO_FREE char *name = pv_sprintf(
            "%s+0x%" PRIx64, pv_base_name(pv_profile_string(profile, frame.module)), address);
        frame.name = pv_profile_add_string(profile, name);
    } else {
        frame.name = pv_profile_add_string(profile, "[unknown]");
    }
    return pv_profile_add_frame(profile, &frame);
}
