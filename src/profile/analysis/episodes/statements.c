#include "profile/analysis/episodes/statements.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/cursor.h"

/* A file can have any number of frames in the largest source. */
#define MOST_SCANNED (UINT64_C(128) << 20)

/* In place of a callee, in the key of an answer. */
#define RUNS_LOOP UINT32_MAX
#define IMPORTS_GEVENT (UINT32_MAX - 1)

struct statement {
    struct pv_cursor text;
    size_t indent;
    bool is_in_loop; /* or has one */
};

struct scanner {
    struct pv_cursor rest;
    int64_t line; /* of what comes next */
};

/* Empty if there is none. */
static struct pv_cursor source_of(struct pv_statements *statements, pv_frame_id id)
{
    const struct pv_profile *profile = statements->profile;
    for (; statements->source_count < profile->sources.count; statements->source_count++) {
        struct pv_source_file source = profile->sources.items[statements->source_count];
        *pv_map_slot(&statements->texts, source.file) = source.text;
    }
    const struct pv_frame *frame = pv_profile_frame(profile, id);
    const uint64_t *text = pv_map_find(&statements->texts, frame->file);
    if (!text || frame->kind != PV_FRAME_PYTHON || statements->scanned > MOST_SCANNED)
        return pv_cursor_over("", 0);
    struct pv_interned string = profile->strings.entries.items[*text];
    return pv_cursor_over(string.bytes, string.size);
}

static bool next_byte(struct scanner *scanner, uint8_t *byte)
{
    if (!PV_CURSOR_GET(&scanner->rest, byte))
        return false;
    scanner->line += *byte == '\n';
    return true;
}

/* A backslash also joins two lines, which may end in CR LF. */
static void skip_escaped(struct scanner *scanner)
{
    uint8_t byte;
    pv_cursor_literal(&scanner->rest, "\r");
    next_byte(scanner, &byte);
}

/* After its first quote. */
static void skip_string(struct scanner *scanner, uint8_t quote)
{
    const char two[] = {(char)quote, (char)quote, '\0'};
    bool is_long = pv_cursor_literal(&scanner->rest, two);
    for (uint8_t byte; next_byte(scanner, &byte);) {
        if (byte == '\\')
            skip_escaped(scanner);
        else if (is_long ? byte == quote && pv_cursor_literal(&scanner->rest, two)
                         : byte == quote || byte == '\n')
            return;
    }
}

/* Blank lines and comments between statements are skipped. */
static bool next_statement(struct scanner *scanner, struct statement *statement)
{
    size_t brackets = 0;
    struct pv_cursor line = scanner->rest, start = {0}, comment;
    for (struct pv_cursor before = line;; before = scanner->rest) {
        uint8_t byte = '\n';
        bool has_ended = !next_byte(scanner, &byte);
        if (byte == '#') {
            pv_cursor_until(&scanner->rest, '\n', &comment);
            scanner->line++;
            byte = '\n';
        }
        if (byte == '\n' && (has_ended || (start.left && !brackets))) {
            *statement = (struct statement){
                pv_cursor_over(start.next, start.left ? start.left - before.left : 0),
                .indent = line.left - start.left};
            scanner->line += has_ended;
            return start.left != 0;
        }
        if (!start.left && byte == '\n')
            line = scanner->rest;
        else if (!start.left && !isspace(byte))
            start = before;
        if (byte == '"' || byte == '\'')
            skip_string(scanner, byte);
        else if (byte == '\\')
            skip_escaped(scanner);
        brackets += byte == '(' || byte == '[' || byte == '{';
        brackets -= brackets && (byte == ')' || byte == ']' || byte == '}');
    }
}

static size_t count_of(struct pv_cursor text, const char *part)
{
    size_t count = 0;
    while (pv_cursor_past(&text, part))
        count++;
    return count;
}

static bool is_name_part(struct pv_cursor text, size_t offset)
{
    uint8_t byte;
    return PV_CURSOR_GET_AT(text, offset, &byte) && (isalnum(byte) || byte == '_');
}

static bool has_word(struct pv_cursor text, const char *word)
{
    for (struct pv_cursor rest = text; pv_cursor_past(&rest, word);) {
        size_t end = text.left - rest.left;
        if (!is_name_part(text, end) && !is_name_part(text, end - strlen(word) - 1))
            return true;
    }
    return false;
}

/* A comprehension or a lambda starts in the middle of a statement. */
static bool starts_with_statement(const struct pv_profile *profile, const struct pv_frame *frame)
{
    const char *name = pv_profile_string(profile, frame->name), *dot = strrchr(name, '.');
    return *(dot ? dot + 1 : name) != '<' || strcmp(name, "<module>") == 0;
}

static bool scan(struct scanner *scanner, const struct pv_frame *frame, struct statement *found)
{
    for (struct pv_cursor skipped; scanner->line < frame->first_line; scanner->line++)
        if (!pv_cursor_until(&scanner->rest, '\n', &skipped))
            return false;
    size_t loop_indent = SIZE_MAX;
    while (next_statement(scanner, found)) {
        if (found->indent <= loop_indent)
            loop_indent = has_word(found->text, "for") || has_word(found->text, "while")
                              ? found->indent
                              : SIZE_MAX;
        found->is_in_loop = loop_indent != SIZE_MAX;
        if (scanner->line > frame->line)
            return true;
    }
    return false;
}

static bool find(struct pv_statements *statements, pv_frame_id id, struct statement *found)
{
    const struct pv_frame *frame = pv_profile_frame(statements->profile, id);
    struct pv_cursor source = source_of(statements, id);
    struct scanner scanner = {source, .line = 1};
    bool is_found = frame->line >= PV_MAX(frame->first_line, 1) &&
                    starts_with_statement(statements->profile, frame) &&
                    scan(&scanner, frame, found);
    statements->scanned += source.left - scanner.rest.left;
    return is_found;
}

/* 0 if it has yet to be found. NULL without source, as that may still come. */
static uint64_t *answer_to(struct pv_statements *statements, pv_frame_id frame, uint32_t question)
{
    uint64_t key = pv_map_pair(frame, question);
    return source_of(statements, frame).left ? pv_map_slot(&statements->answers, key)
                                             : pv_map_find(&statements->answers, key);
}

static bool calls_once(struct pv_statements *statements, pv_frame_id caller,
                       const struct pv_frame *callee, bool is_direct)
{
    struct statement statement;
    if (!find(statements, caller, &statement) || statement.is_in_loop)
        return false;
    const char *name = pv_profile_string(statements->profile, callee->name);
    PV_AUTO_FREE char *call = pv_sprintf("%s(", strchr(name, '.') ? strrchr(name, '.') + 1 : name);
    size_t calls = count_of(statement.text, call);
    if (calls || is_direct || !callee->is_entry)
        return calls <= 1;
    /* As a decorator's wrapper does it. */
    return count_of(statement.text, "(") == 1 && count_of(statement.text, "**") == 1;
}

bool pv_statements_call_once(struct pv_statements *statements, pv_frame_id caller,
                             pv_frame_id callee, bool is_direct)
{
    uint64_t *answer = answer_to(statements, caller, callee);
    if (answer && !*answer)
        *answer = 1 + calls_once(statements, caller, pv_profile_frame(statements->profile, callee),
                                 is_direct);
    return answer && *answer > 1;
}

bool pv_statements_run_loop(struct pv_statements *statements, pv_frame_id frame)
{
    uint64_t *answer = answer_to(statements, frame, RUNS_LOOP);
    struct statement statement;
    if (answer && !*answer)
        *answer = 1 + (find(statements, frame, &statement) &&
                       (count_of(statement.text, ".run_until_complete(") ||
                        count_of(statement.text, ".run_forever(")));
    return answer && *answer > 1;
}

bool pv_statements_import_gevent(struct pv_statements *statements, pv_frame_id frame)
{
    uint64_t *answer = answer_to(statements, frame, IMPORTS_GEVENT);
    if (answer && !*answer) {
        struct pv_cursor source = source_of(statements, frame);
        *answer = 1 + (has_word(source, "import gevent") || has_word(source, "from gevent"));
        statements->scanned += source.left;
    }
    return answer && *answer > 1;
}

void pv_statements_release(struct pv_statements *statements)
{
    pv_map_release(&statements->texts);
    pv_map_release(&statements->answers);
}
