#include "format/dump/streams.h"

#include <ctype.h>

#include "base/alloc.h"

enum {
    SIZE_LIMIT = 1 << 30,
    LABEL_LIMIT = 1 << 20,
    LONGEST_LABEL = 512,
    BLOCK_SIZE = 64 << 10,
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

static uint32_t stream_of(struct pv_streams *streams, struct label label)
{
    uint32_t id = pv_intern_add(&streams->labels, label.whole.next, label.whole.left);
    if (id == streams->list.count)
        PV_PUSH(&streams->list, (struct pv_dump_stream){.name = name_of(label)});
    return id;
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

static void read_line(struct pv_streams *streams, struct pv_cursor line, bool is_ended)
{
    pv_cursor_literal(&line, "\xef\xbb\xbf");
    do {
        struct label label = {0};
        if (!streams->is_within_line) {
            label = take_label(&line);
            streams->current = stream_of(streams, label);
        }
        size_t size = label.is_open_mpi ? length_before_label(line) : line.left;
        struct pv_text *text = &streams->list.items[streams->current].text;
        pv_text_add_bytes(text, line.next, size);
        pv_cursor_skip(&line, size);
        bool was_broken = size == SRUN_LINE_SIZE && is_number(label.name);
        pv_text_add_bytes(text, "\n", is_ended && !line.left && !was_broken);
        streams->is_within_line = !is_ended && !label.is_open_mpi;
    } while (line.left);
}

/* Returns how much it has read. One line may hold the dumps of a whole job, so a block without the
 * end of a line is read too. */
static size_t read_block(struct pv_streams *streams, struct pv_cursor block)
{
    struct pv_cursor rest = block, line;
    bool is_last = block.left < BLOCK_SIZE;
    if (!is_last && !pv_cursor_after_last(&block, '\n', &line) &&
        !pv_cursor_after_last(&block, '\r', &line)) {
        if (take_label(&rest).is_open_mpi)
            block.left -= rest.left - length_before_label(rest);
        read_line(streams, block, false);
        return block.left;
    }
    size_t size = block.left + !is_last;
    rest.left = size;
    for (struct pv_cursor text; pv_cursor_until(&rest, '\n', &text);) {
        streams->is_within_line &= text.left > 0;
        while (pv_cursor_until(&text, '\r', &line))
            read_line(streams, line, true);
    }
    return size;
}

struct pv_error *pv_streams_read(struct pv_streams *streams, struct pv_input *input)
{
    size_t size = 0;
    for (struct pv_cursor block; (block = pv_input_peek(input, BLOCK_SIZE)).left;) {
        if (size >= SIZE_LIMIT || streams->list.count >= LABEL_LIMIT)
            return pv_error_remedy(pv_error_new(PV_MALFORMED,
                                                "it is past the limit of %d bytes or %d labels",
                                                SIZE_LIMIT, LABEL_LIMIT),
                                   "give the dumps in several files");
        size += pv_input_read(input, read_block(streams, block)).left;
    }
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
