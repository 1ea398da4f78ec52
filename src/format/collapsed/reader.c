/* Reads collapsed stacks: a line is "FRAME;FRAME;... COUNT", a comment, or blank. */
#include "base/log.h"
#include "format/collapsed/metadata.h"
#include "format/table.h"
#include "format/weights.h"

enum {
    QUOTED_BYTES = 40 /* of a word that is refused */
};

struct known_frames {
    struct pv_intern texts;
    PV_ARRAY(pv_frame_id) ids; /* by text */
};

struct parser {
    struct pv_profile *profile;
    struct pv_collapsed_metadata metadata;
    struct known_frames known[PV_DIALECT_COUNT];
    /* How many stacks there are, and how many of them are of each sort. */
    uint64_t stacks, showing_threads, showing_processes, with_two_counts;
};

static void parser_release(struct parser *parser)
{
    pv_collapsed_metadata_release(&parser->metadata);
    for (int dialect = 0; dialect < PV_DIALECT_COUNT; dialect++) {
        pv_intern_release(&parser->known[dialect].texts);
        PV_ARRAY_RELEASE(&parser->known[dialect].ids);
    }
}

static bool is_blank(uint8_t byte)
{
    return byte == ' ' || byte == '\t';
}

static void trim_end(struct pv_cursor *text)
{
    while (text->left && is_blank(text->next[text->left - 1]))
        text->left--;
}

/* Takes the last word off, with the blanks before it. Fails if there are none. */
static bool take_last_word(struct pv_cursor *text, struct pv_cursor *word)
{
    size_t start = text->left;
    while (start && !is_blank(text->next[start - 1]))
        start--;
    *word = *text;
    pv_cursor_skip(word, start);
    text->left = start;
    trim_end(text);
    return start > 0;
}

/* Austin's --full gives "TIME,IDLE,BYTES". Some tools write a whole number as "12.0". */
static bool parse_values(struct pv_cursor word, enum pv_frame_dialect dialect, uint64_t *count,
                         uint64_t *growth)
{
    if (!pv_cursor_number(&word, 10, count))
        return false;
    bool is_full = dialect == PV_DIALECT_AUSTIN &&
                   (pv_cursor_literal(&word, ",0,") || pv_cursor_literal(&word, ",1,"));
    if (is_full) {
        bool has_shrunk = pv_cursor_literal(&word, "-");
        uint64_t bytes;
        if (!pv_cursor_number(&word, 10, &bytes))
            return false;
        *growth = has_shrunk ? 0 : bytes;
    } else if (pv_cursor_literal(&word, ".0")) {
        while (pv_cursor_literal(&word, "0"))
            continue;
    }
    return word.left == 0;
}

static struct pv_error *refuse_count(struct pv_cursor word)
{
    bool is_long = word.left > QUOTED_BYTES;
    return pv_error_remedy(
        pv_error_new(PV_MALFORMED,
                     "it ends in '%.*s%s', not in a space and a whole count of samples",
                     is_long ? QUOTED_BYTES : (int)word.left, word.next, is_long ? "..." : ""),
        PV_WHAT_IS_READ);
}

static bool ends_in_count(struct pv_cursor stack)
{
    struct pv_cursor word;
    uint64_t count, growth;
    return take_last_word(&stack, &word) && parse_values(word, PV_DIALECT_PLAIN, &count, &growth);
}

static pv_frame_id frame_for(struct parser *parser, struct pv_cursor text,
                             enum pv_frame_dialect dialect)
{
    struct known_frames *known = &parser->known[dialect];
    uint32_t id = pv_intern_add(&known->texts, text.next, text.left);
    if (id == known->ids.count)
        PV_PUSH(&known->ids, pv_frame_text_parse(parser->profile, text, dialect));
    return known->ids.items[id];
}

static struct pv_error *read_stack(struct parser *parser, struct pv_cursor line)
{
    struct pv_cursor word;
    if (!take_last_word(&line, &word))
        return refuse_count(word);
    pv_cursor_skip_blanks(&line);
    struct pv_collapsed_owner owner = pv_collapsed_metadata_take(&parser->metadata, &line);
    struct pv_total total = {.thread = owner.thread};
    uint64_t growth = 0;
    if (!parse_values(word, owner.dialect, &total.count, &growth))
        return refuse_count(word);
    parser->stacks++;
    parser->showing_threads += owner.shows_thread;
    parser->showing_processes += owner.shows_process;
    parser->with_two_counts += ends_in_count(line);

    size_t depth = 0;
    for (struct pv_cursor text; pv_cursor_until(&line, ';', &text);) {
        PV_TRY(pv_reader_check_depth(++depth));
        if (text.left)
            total.stack = pv_profile_add_stack(parser->profile, total.stack,
                                               frame_for(parser, text, owner.dialect));
    }
    if (total.count)
        pv_reader_add_growth(parser->profile, pv_profile_add_total(parser->profile, &total),
                             growth);
    return pv_reader_check_limits(parser->profile);
}

static struct pv_error *read_line(void *context, struct pv_cursor line)
{
    struct parser *parser = context;
    if (memchr(line.next, '\0', line.left))
        return pv_error_remedy(pv_error_new(PV_MALFORMED, "it holds a NUL byte, so it is not text"),
                               PV_WHAT_IS_READ);
    /* A byte order mark is in the middle of files that were joined. */
    pv_cursor_literal(&line, "\xef\xbb\xbf");
    trim_end(&line);
    struct pv_cursor content = line;
    pv_cursor_skip_blanks(&content);
    if (pv_cursor_literal(&content, "#"))
        return pv_collapsed_metadata_comment(&parser->metadata, content);
    return content.left ? read_stack(parser, line) : NULL;
}

/* Austin's values are microseconds. They are rounded once they have been added up. */
static void count_intervals(struct pv_profile *profile, uint64_t interval)
{
    profile->run.samples = 0;
    PV_EACH (total, &profile->totals) {
        total->count = pv_reader_samples_in(total->count, interval);
        profile->run.samples += total->count;
    }
}

static void finish(const struct parser *parser, const char *input_name)
{
    struct pv_profile *profile = parser->profile;
    if (parser->metadata.interval)
        count_intervals(profile, parser->metadata.interval);
    if (parser->stacks == 0) {
        pv_log_note("%s holds no stacks", input_name);
        return;
    }
    if (!profile->run.rate && parser->metadata.dialect == PV_DIALECT_PLAIN)
        pv_weights_interpret(profile, input_name);
    profile->shows_threads = parser->showing_threads == parser->stacks;
    profile->shows_processes = parser->showing_processes == parser->stacks;
    if (parser->with_two_counts == parser->stacks)
        pv_log_note("each line of %s ends in two numbers: only the last is taken for a count",
                    input_name);
}

static struct pv_error *read_collapsed(struct pv_reading *reading)
{
    struct pv_input *input = reading->input;
    PV_AUTO(parser) parser = {.profile = reading->profile,
                              .metadata.dedup.profile = reading->profile};
    PV_TRY(pv_reader_each_line(input, read_line, &parser));
    finish(&parser, pv_input_name(input));
    return NULL;
}

static bool is_plain_stack(struct pv_cursor line)
{
    pv_cursor_literal_at_end(&line, "\r");
    struct pv_cursor rest = line, count;
    for (uint8_t byte; PV_CURSOR_GET(&rest, &byte);)
        if (byte < ' ')
            return false;
    uint64_t number;
    return !pv_cursor_literal(&line, " ") && pv_cursor_after_last(&line, ' ', &count) &&
           pv_cursor_number(&count, 10, &number) && !count.left;
}

/* Whether each whole line is as the writers make it. No other format passes: perf indents a heading
 * unless an indented call chain follows. */
static bool recognises(struct pv_cursor start)
{
    struct pv_cursor line;
    bool has_stack = false;
    if (!pv_cursor_after_last(&start, '\n', &line))
        return false;
    while (pv_cursor_until(&start, '\n', &line)) {
        if (pv_cursor_literal(&line, "#"))
            continue;
        if (!is_plain_stack(line))
            return false;
        has_stack = true;
    }
    return has_stack;
}

const struct pv_reader pv_raw_reader = {recognises, read_collapsed, .is_guess = true};
