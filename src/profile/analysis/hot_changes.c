#include "profile/analysis/hot_changes.h"

#include "base/cursor.h"
#include "profile/analysis/noise.h"

enum {
    LONGEST_TEXT = 400 /* bytes of a line that are compared */
};

/* Compared bytewise. Each is one of the texts. */
struct key {
    uint32_t name, place, source;
};

/* One side's line. */
struct entry {
    struct key key;
    enum pv_side side;
    int32_t number;
    uint64_t amount;
    bool has_source;
};

struct row {
    struct key key;
    uint64_t amounts[PV_SIDE_COUNT];
    int32_t numbers[PV_SIDE_COUNT];
};

struct builder {
    struct pv_hot_changes *changes;
    const struct pv_comparison *comparison;
    PV_ARRAY(struct entry) entries;
    PV_ARRAY(struct row) rows;
};

static void builder_release(struct builder *builder)
{
    PV_ARRAY_RELEASE(&builder->entries);
    PV_ARRAY_RELEASE(&builder->rows);
}

static uint32_t add_text(struct builder *builder, const char *text)
{
    return pv_intern_add(&builder->changes->texts, text, strlen(text));
}

/* As the two sides together have it. */
static const char *place_of(const struct pv_comparison *comparison, const char *path)
{
    struct pv_frame frame = {0};
    if (!pv_intern_find(&comparison->both.strings, path, strlen(path), &frame.file))
        return path;
    return pv_view_place(&comparison->captions.view, &comparison->both, &frame);
}

/* `by_line` gives the index of an entry by its file and number. */
static void read_source(struct builder *builder, const struct pv_profile *profile,
                        struct pv_source_file source, const struct pv_map *by_line)
{
    const char *whole = pv_profile_string(profile, source.text);
    struct pv_cursor rest = pv_cursor_over(whole, strlen(whole)), line;
    for (uint32_t number = 1; pv_cursor_until(&rest, '\n', &line); number++) {
        const uint64_t *index = pv_map_find(by_line, pv_map_pair(source.file, number));
        if (!index)
            continue;
        pv_cursor_literal_at_end(&line, "\r");
        pv_cursor_skip_blanks(&line);
        struct entry *entry = &builder->entries.items[*index];
        entry->has_source = true;
        entry->key.source =
            pv_intern_add(&builder->changes->texts, line.next, PV_MIN(line.left, LONGEST_TEXT));
    }
}

static void add_side(struct builder *builder, enum pv_side side)
{
    const struct pv_hot_lines *hot = &builder->comparison->sides[side].hot;
    const struct pv_profile *profile = hot->blame.profile;
    PV_AUTO(pv_map) by_line = {0};
    PV_EACH (line, &hot->parts[PV_HOT_THREADS].ranked) {
        const struct pv_frame *frame = pv_profile_frame(profile, line->frame);
        if (!frame->file || frame->line <= 0)
            continue;
        struct entry entry = {.side = side, .number = frame->line, .amount = line->amount};
        entry.key.name = add_text(builder, pv_profile_string(profile, frame->name));
        entry.key.place = add_text(
            builder, place_of(builder->comparison, pv_profile_string(profile, frame->file)));
        *pv_map_slot(&by_line, pv_map_pair(frame->file, (uint32_t)frame->line)) =
            builder->entries.count;
        PV_PUSH(&builder->entries, entry);
    }
    if (!builder->entries.items)
        return;
    PV_EACH (source, &profile->sources)
        read_source(builder, profile, *source, &by_line);
}

/* Returns whether any row is a line. */
static bool join_sides(struct builder *builder)
{
    PV_AUTO(pv_map) sourceless = {0};
    PV_EACH (entry, &builder->entries)
        if (!entry->has_source)
            *pv_map_slot(&sourceless, entry->key.place) = true;
    PV_AUTO(pv_intern) keys = {0};
    bool has_lines = false;
    PV_EACH (entry, &builder->entries) {
        bool is_line = !pv_map_find(&sourceless, entry->key.place);
        has_lines |= is_line;
        entry->key.source = is_line ? entry->key.source : add_text(builder, "");
        uint32_t id = pv_intern_add(&keys, &entry->key, sizeof(entry->key));
        if (id == builder->rows.count)
            PV_PUSH(&builder->rows, (struct row){.key = entry->key});
        struct row *row = &builder->rows.items[id];
        if (is_line && !row->amounts[entry->side])
            row->numbers[entry->side] = entry->number;
        row->amounts[entry->side] += entry->amount;
    }
    return has_lines;
}

static const char *caption_of(struct builder *builder, const struct row *row)
{
    const struct pv_intern *texts = &builder->changes->texts;
    PV_AUTO(pv_text) text = {0};
    pv_text_add_escaped(&text, pv_intern_bytes(texts, row->key.name), PV_ESCAPE_TERMINAL);
    pv_text_add(&text, " (");
    pv_text_add_escaped(&text, pv_intern_bytes(texts, row->key.place), PV_ESCAPE_TERMINAL);
    int32_t number = row->numbers[PV_AFTER] ?: row->numbers[PV_BEFORE];
    if (number)
        pv_text_printf(&text, ":%d", number);
    pv_text_add(&text, ")");
    return pv_intern_bytes(texts, add_text(builder, pv_text_string(&text)));
}

static int largest_first(const void *left, const void *right)
{
    const struct pv_line_change *a = left, *b = right;
    return pv_changes_order(&a->function, &b->function) ?: strcmp(a->source, b->source);
}

void pv_hot_changes_init(struct pv_hot_changes *changes, const struct pv_comparison *comparison)
{
    *changes = (struct pv_hot_changes){0};
    PV_AUTO(builder) builder = {.changes = changes, .comparison = comparison};
    uint64_t wholes[PV_SIDE_COUNT];
    for (int side = 0; side < PV_SIDE_COUNT; side++) {
        add_side(&builder, side);
        wholes[side] = comparison->sides[side].hot.parts[PV_HOT_THREADS].whole;
    }
    bool has_lines = join_sides(&builder);
    changes->lacks_source = builder.rows.count && !has_lines;
    if (!has_lines || !wholes[PV_BEFORE] || !wholes[PV_AFTER])
        return;
    double strictness = pv_noise_strictness(builder.rows.count);
    PV_EACH (row, &builder.rows) {
        struct pv_line_change line = {
            .function.text = caption_of(&builder, row),
            .function.is_new = !row->amounts[PV_BEFORE],
            .function.is_gone = !row->amounts[PV_AFTER],
            .function.change =
                pv_comparison_change_within(comparison, wholes, row->amounts, strictness),
            .source = pv_intern_bytes(&changes->texts, row->key.source),
        };
        if (line.function.change.difference != 0)
            PV_PUSH(&changes->ranked, line);
    }
    PV_SORT(&changes->ranked, largest_first);
}

void pv_hot_changes_release(struct pv_hot_changes *changes)
{
    PV_ARRAY_RELEASE(&changes->ranked);
    pv_intern_release(&changes->texts);
}
