#include "format/dump/streams.h"

#include <ctype.h>

#include "base/alloc.h"
#include "format/reader.h"

enum {
    SIZE_LIMIT = 1 << 30,
    LABEL_LIMIT = 1 << 20,
    LONGEST_LABEL = 512,
    /* srun breaks a line that is longer, and labels each piece. */
    SRUN_LINE_SIZE = 1024,
};

struct label {
    struct pv_cursor whole, name; /* empty if there is none */
    bool is_open_mpi;
};

static struct pv_cursor take_word(struct pv_cursor *text, const char *punctuation)
{
    struct pv_cursor word = {text->next, 0};
    for (uint8_t byte; word.left < LONGEST_LABEL && PV_CURSOR_GET_AT(*text, 0, &byte) &&
                       (isalnum(byte) || (byte && strchr(punctuation, byte)));
         word.left++)
        pv_cursor_skip(text, 1);
    return word;
}

/* Open MPI 4 puts no space after its label. Version 5 does, and has an @ in it. */
static bool take_bracketed(struct pv_cursor *text, struct label *label)
{
    label->name = take_word(text, ",.:@/_-");
    if (!label->name.left || !pv_cursor_literal(text, "]"))
        return false;
    label->is_open_mpi =
        pv_cursor_literal(text, "<std") && take_word(text, "").left && pv_cursor_literal(text, ">");
    pv_cursor_literal(text, ":");
    if (!label->is_open_mpi || memchr(label->name.next, '@', label->name.left))
        pv_cursor_literal(text, " ");
    return true;
}

static bool take_plain(struct pv_cursor *text, struct label *label)
{
    pv_cursor_skip_blanks(text);
    label->name = take_word(text, ".@_-");
    return label->name.left && pv_cursor_literal(text, ":") &&
           (pv_cursor_literal(text, " ") || !text->left);
}

/* No line of a dump starts like a label. */
static struct label take_label(struct pv_cursor *line)
{
    struct pv_cursor rest = *line;
    struct label label = {0};
    if (!(pv_cursor_literal(&rest, "[") ? take_bracketed : take_plain)(&rest, &label))
        return (struct label){.whole = {line->next, 0}, .name = {line->next, 0}};
    label.whole = pv_cursor_over(line->next, line->left - rest.left);
    /* An editor may have removed the space at the end of a line. */
    pv_cursor_literal_at_end(&label.whole, " ");
    *line = rest;
    return label;
}

static bool is_number(struct pv_cursor text)
{
    uint64_t number;
    return pv_cursor_number(&text, 10, &number) && !text.left;
}

static char *name_of(struct label label)
{
    struct pv_cursor name = label.name;
    if (label.is_open_mpi)
        pv_cursor_after_last(&label.name, ',', &name);
    return pv_sprintf("%s%.*s", is_number(name) ? "task " : "", (int)name.left, name.next);
}

static void append(struct pv_streams *streams, struct label label, struct pv_cursor text,
                   bool ends_line)
{
    uint32_t id = pv_intern_add(&streams->labels, label.whole.next, label.whole.left);
    if (id == streams->list.count)
        PV_PUSH(&streams->list, (struct pv_stream){.name = name_of(label)});
    pv_text_add_bytes(&streams->list.items[id].text, text.next, text.left);
    pv_text_add_bytes(&streams->list.items[id].text, "\n", ends_line);
}

/* Open MPI labels each block that it reads, so a label may come in the middle of a line. Returns
 * the length up to it, or all. */
static size_t length_before_label(struct pv_cursor line)
{
    for (struct pv_cursor rest = line, before = line, inside; pv_cursor_past(&rest, "]<std");
         before = rest) {
        before.left -= rest.left;
        if (!pv_cursor_after_last(&before, '[', &inside))
            continue;
        size_t length = line.left - rest.left - inside.left - 1;
        struct pv_cursor candidate = line;
        if (pv_cursor_skip(&candidate, length) && take_label(&candidate).is_open_mpi)
            return length;
    }
    return line.left;
}

static struct pv_error *read_line(void *context, struct pv_cursor line)
{
    struct pv_streams *streams = context;
    streams->size += line.left + 1;
    pv_cursor_literal(&line, "\xef\xbb\xbf");
    do {
        if (streams->size > SIZE_LIMIT || streams->list.count >= LABEL_LIMIT)
            return pv_error_remedy(pv_error_new(PV_MALFORMED,
                                                "it is past the limit of %d bytes or %d labels",
                                                SIZE_LIMIT, LABEL_LIMIT),
                                   "give the dumps in several files");
        struct label label = take_label(&line);
        struct pv_cursor piece = {line.next,
                                  label.is_open_mpi ? length_before_label(line) : line.left};
        pv_cursor_skip(&line, piece.left);
        bool was_broken = is_number(label.name) && piece.left == SRUN_LINE_SIZE;
        append(streams, label, piece, !line.left && !was_broken);
    } while (line.left);
    return NULL;
}

struct pv_error *pv_streams_read(struct pv_streams *streams, struct pv_input *input)
{
    PV_TRY(pv_reader_each_line(input, read_line, streams));
    return pv_input_failure(input);
}

void pv_streams_release(struct pv_streams *streams)
{
    PV_EACH (stream, &streams->list) {
        free(stream->name);
        pv_text_release(&stream->text);
    }
    PV_ARRAY_RELEASE(&streams->list);
    pv_intern_release(&streams->labels);
}
