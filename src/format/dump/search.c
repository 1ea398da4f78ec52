#include "format/dump/search.h"

#include <ctype.h>

enum {
    NESTING_LIMIT = 1024, /* each of a process's ancestors is a level */
    QUOTED_SIZE = 100,
};

/* What may come next. */
enum {
    VALUE = 1 << 0,
    KEY = 1 << 1,
    COLON = 1 << 2,
    COMMA = 1 << 3,
    CLOSING = 1 << 4,
};

struct syntax {
    unsigned expected;
    size_t depth;
    char closers[NESTING_LIMIT];
};

/* 0 at the end. */
static uint8_t peek(struct pv_cursor text)
{
    uint8_t byte = 0;
    PV_CURSOR_GET_AT(text, 0, &byte);
    return byte;
}

/* Returns whether a line ended in it. */
static bool skip_space(struct pv_cursor *text)
{
    bool has_newline = false;
    for (uint8_t byte; (byte = peek(*text)) == ' ' || byte == '\n' || byte == '\t';
         pv_cursor_skip(text, 1))
        has_newline |= byte == '\n';
    return has_newline;
}

static bool take_token(struct pv_cursor *text, const char *token)
{
    skip_space(text);
    return pv_cursor_literal(text, token);
}

static bool ends_in_token(struct pv_cursor *text, const char *token)
{
    while (pv_cursor_literal_at_end(text, " ") || pv_cursor_literal_at_end(text, "\n"))
        ;
    return pv_cursor_literal_at_end(text, token);
}

static bool has(struct pv_cursor text, const char *part)
{
    return pv_cursor_past(&text, part);
}

/* For the two sides of a `[`. A dump is an array of objects that is no member of an object, though
 * it may seem to be one of a dump that was cut short after a key. */
static bool starts_dump(struct pv_cursor before, struct pv_cursor after)
{
    if (!take_token(&after, "{") || !take_token(&after, "\"") || !isalpha(peek(after)))
        return false;
    if (!ends_in_token(&before, ":") || !ends_in_token(&before, "\""))
        return true;
    return pv_cursor_literal(&after, "pid\"") && !pv_cursor_literal_at_end(&before, "\"group");
}

/* Takes all up to the next start of a dump, but for one at the very beginning. */
static struct pv_cursor take_piece(struct pv_cursor *text)
{
    struct pv_cursor piece = *text, rest = *text;
    pv_cursor_skip(&rest, 1);
    while (pv_cursor_past(&rest, "[")) {
        struct pv_cursor before = {text->next, text->left - rest.left - 1};
        if (starts_dump(before, rest)) {
            piece = before;
            break;
        }
    }
    pv_cursor_skip(text, piece.left);
    return piece;
}

static void note_strays(struct pv_dump_search *search, struct pv_cursor text)
{
    for (struct pv_cursor line; pv_cursor_until(&text, '\n', &line);) {
        struct pv_cursor rest = line;
        while (rest.left && !isalnum(peek(rest)))
            pv_cursor_skip(&rest, 1);
        if (rest.left && !search->stray_lines++)
            pv_text_add_bytes(&search->first_stray, line.next,
                              PV_MIN(line.left, (size_t)QUOTED_SIZE));
    }
}

static bool skip_string(struct pv_cursor *text)
{
    pv_cursor_skip(text, 1);
    for (uint8_t byte; PV_CURSOR_GET(text, &byte) && byte >= ' ';) {
        if (byte == '"')
            return true;
        if (byte == '\\')
            pv_cursor_skip(text, 1);
    }
    return false;
}

static bool skip_scalar(struct pv_cursor *text)
{
    uint8_t byte = peek(*text);
    if (byte != '-' && !isdigit(byte))
        return pv_cursor_literal(text, "null") || pv_cursor_literal(text, "false") ||
               pv_cursor_literal(text, "true");
    while (isdigit(byte = peek(*text)) || (byte && strchr("+-.eE", byte)))
        pv_cursor_skip(text, 1);
    return true;
}

/* Moves past one token, if it is one that may come. */
static bool follow(struct syntax *syntax, struct pv_cursor *text)
{
    unsigned expected = syntax->expected;
    uint8_t byte = peek(*text);
    syntax->expected = COMMA | CLOSING;
    switch (byte) {
    case '"':
        syntax->expected = expected & KEY ? COLON : syntax->expected;
        return expected & (KEY | VALUE) && skip_string(text);
    case '[':
    case '{':
        if (!(expected & VALUE) || syntax->depth == NESTING_LIMIT)
            return false;
        syntax->closers[syntax->depth++] = byte == '[' ? ']' : '}';
        syntax->expected = CLOSING | (byte == '[' ? VALUE : KEY);
        return pv_cursor_skip(text, 1);
    case ']':
    case '}':
        return expected & CLOSING && syntax->closers[--syntax->depth] == (char)byte &&
               pv_cursor_skip(text, 1);
    case ':':
        syntax->expected = VALUE;
        return expected & COLON && pv_cursor_skip(text, 1);
    case ',':
        if (!(expected & COMMA))
            return false;
        syntax->expected = syntax->closers[syntax->depth - 1] == ']' ? VALUE : KEY;
        return pv_cursor_skip(text, 1);
    default:
        return expected & VALUE && skip_scalar(text);
    }
}

/* No line of a dump starts with anything but punctuation. A line that has lost its start, and with
 * it a frame, still has keys in it. */
static bool take_stray(struct pv_dump_search *search, struct pv_cursor *text)
{
    struct pv_cursor rest = *text, line;
    if (strchr("\"{}[],", peek(rest)) || !pv_cursor_until(&rest, '\n', &line) || has(line, "\":"))
        return false;
    note_strays(search, line);
    *text = rest;
    return true;
}

/* Moves past the array at the start, and appends it to the search's JSON. */
static bool take_array(struct pv_dump_search *search, struct pv_cursor *text)
{
    struct syntax syntax;
    syntax.expected = VALUE;
    syntax.depth = 0;
    size_t length = pv_text_length(&search->json);
    char *out = PV_RESERVE(&search->json.bytes, length + text->left + 1);
    do {
        bool starts_line = skip_space(text);
        while (starts_line && take_stray(search, text))
            skip_space(text);
        struct pv_cursor token = *text;
        if (!follow(&syntax, text))
            return false;
        size_t size = token.left - text->left;
        pv_cursor_read(&token, out + length, size);
        length += size;
    } while (syntax.depth);
    out[length] = '\0';
    search->json.bytes.count = length;
    return true;
}

static bool is_part_of_dump(struct pv_cursor text)
{
    return has(text, "\"frames\"") || has(text, "\"is_entry\"") || has(text, "\"process_info\"");
}

/* A dump that ends within its first key. A lone `[` before another may open an array of dumps. */
static bool is_bare_start(struct pv_cursor text, bool is_last)
{
    if (!take_token(&text, "[") || (!is_last && !has(text, "{")))
        return false;
    for (const char *next = "{\"pid"; *next && take_token(&text, (char[]){*next, '\0'});)
        next++;
    skip_space(&text);
    return !text.left;
}

/* Dumps are much alike, so where the blocks of several were interleaved without labels, the start
 * of one can fit the end of another. What is left then is an end without a start. */
static void add_end_without_start(struct pv_dump_search *search, size_t *first_doubtful)
{
    for (size_t i = *first_doubtful; i < search->list.count; i++)
        if (search->list.items[i].condition == PV_DUMP_WHOLE)
            search->list.items[i].condition = PV_DUMP_MIXED;
    PV_PUSH(&search->list, (struct pv_found_dump){.condition = PV_DUMP_DAMAGED});
    if (*first_doubtful != SIZE_MAX)
        *first_doubtful = search->list.count;
}

/* Moves past the dump with which the piece starts, or all of it if that is damaged. */
static void take_dump(struct pv_dump_search *search, struct pv_cursor *piece,
                      size_t *first_doubtful)
{
    struct pv_cursor rest = *piece;
    size_t start = pv_text_length(&search->json);
    if (take_array(search, &rest)) {
        /* A program may print JSON of its own. */
        if (!has((struct pv_cursor){piece->next, piece->left - rest.left}, "\"frames\""))
            return;
        PV_PUSH(&search->list, (struct pv_found_dump){PV_DUMP_WHOLE, start,
                                                      pv_text_length(&search->json) - start});
        *piece = rest;
    } else if (is_part_of_dump(*piece) || has(*piece, "\"pid\"")) {
        *first_doubtful = PV_MIN(*first_doubtful, search->list.count);
        PV_PUSH(&search->list, (struct pv_found_dump){.condition = PV_DUMP_DAMAGED});
        piece->left = 0;
    }
}

void pv_dump_search_run(struct pv_dump_search *search, struct pv_cursor text)
{
    search->list.count = 0;
    pv_text_cut(&search->json, 0);
    size_t first_doubtful = SIZE_MAX;
    while (text.left) {
        struct pv_cursor piece = take_piece(&text), inside = piece;
        if (pv_cursor_literal(&inside, "[") && starts_dump((struct pv_cursor){0}, inside))
            take_dump(search, &piece, &first_doubtful);
        if (is_part_of_dump(piece))
            add_end_without_start(search, &first_doubtful);
        else if (is_bare_start(piece, !text.left))
            PV_PUSH(&search->list, (struct pv_found_dump){.condition = PV_DUMP_DAMAGED});
        else
            note_strays(search, piece);
    }
}

void pv_dump_search_release(struct pv_dump_search *search)
{
    PV_ARRAY_RELEASE(&search->list);
    pv_text_release(&search->json);
    pv_text_release(&search->first_stray);
}
