#include "format/frame_text.h"

#include <fnmatch.h>

#include "base/text.h"
#include "format/reader.h"
#include "profile/view/file_kind.h"

/* The suffixes of other languages stay in their names. Those that gProfiler has from async-profiler
 * mean any JIT's code, or any that was inlined, where they come from perf. */
static const struct {
    const char *text;
    enum pv_frame_kind kind;
    bool is_gprofilers;
} suffixes[] = {
    {"_[k]", PV_FRAME_KERNEL, false},  {"_[p]", PV_FRAME_PYTHON, false},
    {"_[pn]", PV_FRAME_NATIVE, false}, {"_[rb]", PV_FRAME_RUBY, false},
    {"_[j]", PV_FRAME_JAVA, true},     {"_[i]", PV_FRAME_JAVA, true},
    {"_[0]", PV_FRAME_JAVA, true},     {"_[1]", PV_FRAME_JAVA, true},
};

static const struct {
    const char *text, *name;
    enum pv_frame_kind kind;
} special_frames[] = {
    {":GC:", "[gc]", PV_FRAME_MARKER},
    {":INVALID:", "[unreadable]", PV_FRAME_MARKER},
    {"<GC>", "[gc]", PV_FRAME_MARKER},
    {"<native>", "<native>", PV_FRAME_NATIVE},
};

struct parts {
    struct pv_cursor name, place;
    int32_t line;
    bool has_kind;
    enum pv_frame_kind kind;
};

static bool is_like(const char *text, const char *pattern)
{
    return fnmatch(pattern, text, 0) == 0;
}

enum pv_frame_kind pv_frame_text_guess_kind(const char *name, const char *place)
{
    enum pv_file_kind file = pv_file_kind_of(place);
    if (file != PV_FILE_UNKNOWN)
        return pv_file_kind_of_frames(file);
    if (strcmp(place, PV_KERNEL_MODULE) == 0)
        return PV_FRAME_KERNEL;
    if (!*place && is_like(name, "\\[*]"))
        return PV_FRAME_MARKER;
    bool is_address = is_like(name, "0x[0-9a-f]*") || is_like(name, "*+0x[0-9a-f]*");
    return is_address || strstr(name, "::") ? PV_FRAME_NATIVE : PV_FRAME_PYTHON;
}

pv_string_id pv_frame_text_string(struct pv_profile *profile, struct pv_cursor text)
{
    if (!text.left || !memchr(text.next, '\\', text.left))
        return pv_reader_string(profile, text);
    PV_AUTO(pv_text) plain = {0};
    for (char byte; text.left;)
        if (pv_cursor_literal(&text, "\\x3b"))
            pv_text_add(&plain, ";");
        else if (PV_CURSOR_GET(&text, &byte))
            pv_text_add_bytes(&plain, &byte, 1);
    return pv_profile_add_string(profile, pv_text_string(&plain));
}

/* Takes ":LINE" off the end. It stays if it would not be written the same way again. */
static int32_t take_line(struct pv_cursor *place)
{
    struct pv_cursor rest = *place, digits;
    uint64_t line;
    if (!pv_cursor_after_last(&rest, ':', &digits) || !rest.left || !digits.left ||
        *digits.next < '1' || !pv_cursor_number(&digits, 10, &line) || digits.left ||
        line > INT32_MAX)
        return 0;
    *place = rest;
    return (int32_t)line;
}

/* Names and paths may hold brackets of their own, so the last one's partner is looked for. */
struct pv_cursor pv_frame_text_take_place(struct pv_cursor *text)
{
    struct pv_cursor inside = *text;
    if (!pv_cursor_literal_at_end(&inside, ")"))
        return (struct pv_cursor){0};
    size_t start = inside.left;
    for (size_t depth = 1; depth && start; start--)
        depth += (inside.next[start - 1] == ')') - (inside.next[start - 1] == '(');
    struct pv_cursor name = pv_cursor_over(inside.next, start);
    if (!pv_cursor_literal_at_end(&name, " ") || !pv_cursor_skip(&inside, start + 1) ||
        !inside.left)
        return (struct pv_cursor){0};
    *text = name;
    return inside;
}

/* gProfiler writes "(file:line [package==version])". */
static void drop_version(struct pv_cursor *place)
{
    struct pv_cursor rest = *place, version;
    if (pv_cursor_literal_at_end(&rest, "]") && pv_cursor_after_last(&rest, '[', &version) &&
        pv_cursor_literal_at_end(&rest, " "))
        *place = rest;
}

static struct parts split_plain(struct pv_cursor text, enum pv_frame_dialect dialect)
{
    struct parts parts = {.name = text};
    for (size_t i = 0; i < PV_COUNT(suffixes) && !parts.has_kind; i++) {
        parts.has_kind = (!suffixes[i].is_gprofilers || dialect == PV_DIALECT_GPROFILER) &&
                         pv_cursor_literal_at_end(&parts.name, suffixes[i].text);
        parts.kind = suffixes[i].kind;
    }
    parts.place = pv_frame_text_take_place(&parts.name);
    if (parts.has_kind)
        drop_version(&parts.place);
    parts.line = take_line(&parts.place);
    return parts;
}

static struct parts split_at_colons(struct pv_cursor text, enum pv_frame_dialect dialect)
{
    for (size_t i = 0; i < PV_COUNT(special_frames); i++) {
        struct pv_cursor rest = text;
        const char *name = special_frames[i].name;
        if (pv_cursor_literal(&rest, special_frames[i].text) && !rest.left)
            return (struct parts){pv_cursor_over(name, strlen(name)), .has_kind = true,
                                  .kind = special_frames[i].kind};
    }
    struct parts parts = {.place = text};
    parts.line = take_line(&parts.place);
    bool has_line = parts.line || pv_cursor_literal_at_end(&parts.place, ":0") ||
                    pv_cursor_literal_at_end(&parts.place, ":-1");
    bool is_whole = has_line && pv_cursor_after_last(&parts.place, ':', &parts.name);
    return is_whole ? parts : split_plain(text, dialect);
}

static void set_native_place(struct pv_profile *profile, struct pv_frame *frame)
{
    const char *name = pv_profile_string(profile, frame->name), *offset = strstr(name, "+0x");
    if (!frame->file && offset && !strchr(name, '/')) {
        frame->module = pv_reader_string(profile, pv_cursor_over(name, (size_t)(offset - name)));
    } else if (!frame->line &&
               pv_file_kind_of(pv_profile_string(profile, frame->file)) != PV_FILE_NATIVE_SOURCE) {
        frame->module = frame->file;
        frame->file = 0;
    }
}

static pv_frame_id add_frame(struct pv_profile *profile, struct pv_frame frame)
{
    if (frame.kind == PV_FRAME_NATIVE || frame.kind == PV_FRAME_KERNEL)
        set_native_place(profile, &frame);
    if (frame.kind == PV_FRAME_KERNEL && !frame.module)
        frame.module = pv_profile_add_string(profile, PV_KERNEL_MODULE);
    return pv_profile_add_frame(profile, &frame);
}

pv_frame_id pv_frame_text_add_guessing(struct pv_profile *profile, struct pv_frame frame)
{
    frame.kind = pv_frame_text_guess_kind(pv_profile_string(profile, frame.name),
                                          pv_profile_string(profile, frame.file));
    return add_frame(profile, frame);
}

pv_frame_id pv_frame_text_parse(struct pv_profile *profile, struct pv_cursor text,
                                enum pv_frame_dialect dialect)
{
    bool has_colons = dialect == PV_DIALECT_AUSTIN || dialect == PV_DIALECT_CPYTHON;
    struct parts parts = has_colons ? split_at_colons(text, dialect) : split_plain(text, dialect);
    struct pv_frame frame = {.line = parts.line, .kind = parts.kind};
    frame.name = pv_frame_text_string(profile, parts.name);
    frame.file = pv_frame_text_string(profile, parts.place);
    if (!parts.has_kind) {
        const char *place = pv_profile_string(profile, frame.file);
        frame.kind = pv_frame_text_guess_kind(pv_profile_string(profile, frame.name), place);
        if (dialect == PV_DIALECT_GPROFILER && frame.kind == PV_FRAME_PYTHON &&
            pv_file_kind_of(place) != PV_FILE_PYTHON)
            frame.kind = PV_FRAME_NATIVE;
    }
    return add_frame(profile, frame);
}
