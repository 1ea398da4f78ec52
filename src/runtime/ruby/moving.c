#include "runtime/ruby/moving.h"

#include "base/alloc.h"

enum {
    COPIES = 4,
    /* By how much the stack may have grown since the thread was opened. */
    SPARE_FRAMES = 16,
    SPARE_VALUES_SIZE = 1024,
    SIZE_LIMIT = 4 << 20, /* a stack has 1 MB by default */
    ENVIRONMENT_SIZE = 3 * sizeof(pv_address),
};

/* The pieces of one copy, in their order. */
enum {
    INNERMOST,
    FRAMES,
    VALUES,
    PIECES,
};

static struct pv_cursor cursor_of(const struct pv_piece *piece)
{
    return pv_cursor_over(piece->out, piece->copied);
}

static uint64_t word_in(const struct pv_piece *piece, pv_address address)
{
    uint64_t word = 0;
    PV_CURSOR_GET_AT(cursor_of(piece), address - piece->address, &word);
    return word;
}

static bool agree_on(const struct pv_piece *a, const struct pv_piece *b, pv_address address)
{
    return word_in(a, address) == word_in(b, address);
}

static bool have_same_call(const struct pv_ruby_layout *layout, const struct pv_piece *a,
                           const struct pv_piece *b, pv_address frame)
{
    return agree_on(a, b, frame + layout->frame.iseq) &&
           agree_on(a, b, frame + layout->frame.environment);
}

/* An environment that has left the stack never changes. */
static bool is_steady(const struct pv_ruby_reading *reading, const struct pv_piece *pieces,
                      pv_address frame)
{
    const struct pv_ruby_layout *layout = &reading->plan.layout;
    pv_address end = word_in(&pieces[FRAMES], frame + layout->frame.environment) + sizeof(end);
    if (end > pieces[VALUES].address + pieces[VALUES].copied && end <= reading->frames_end)
        return false;
    for (size_t i = 1; i < COPIES; i++) {
        const struct pv_piece *other = &pieces[i * PIECES];
        if (!have_same_call(layout, &pieces[FRAMES], &other[FRAMES], frame))
            return false;
        for (size_t offset = sizeof(end); offset <= ENVIRONMENT_SIZE; offset += sizeof(end))
            if (!agree_on(&pieces[VALUES], &other[VALUES], end - offset))
                return false;
    }
    return true;
}

static bool is_at_one_pc(const struct pv_ruby_layout *layout, const struct pv_piece *pieces,
                         pv_address frame)
{
    for (size_t i = 1; i < COPIES; i++)
        if (!agree_on(&pieces[FRAMES], &pieces[i * PIECES + FRAMES], frame + layout->frame.pc))
            return false;
    return true;
}

static pv_address innermost_steady(const struct pv_ruby_reading *reading,
                                   const struct pv_piece *pieces)
{
    const struct pv_ruby_layout *layout = &reading->plan.layout;
    pv_address limit = pieces[FRAMES].address, frame = reading->frames_end;
    for (size_t i = 0; i <= COPIES; i++)
        limit = PV_MAX(limit, word_in(&pieces[i * PIECES], pieces->address) ?: frame);
    while (frame > limit && is_steady(reading, pieces, frame - layout->frame.size)) {
        frame -= layout->frame.size;
        if (!is_at_one_pc(layout, pieces, frame))
            break;
    }
    return frame;
}

bool pv_ruby_moving_begin(struct pv_ruby_moving *moving, struct pv_ruby_reader *reader)
{
    struct pv_ruby_reading *reading = &reader->reading;
    const struct pv_ruby_layout *layout = &reading->plan.layout;
    pv_address stack = reading->thread.stack, end = reading->frames_end;
    pv_address start = reading->first_frame - (pv_address)SPARE_FRAMES * layout->frame.size;
    pv_address top = pv_ruby_word(reading, reading->first_frame + layout->frame.sp);
    const struct pv_piece wanted[PIECES] = {
        [INNERMOST] = {reading->thread.context + layout->context.frame, .size = sizeof(pv_address)},
        [FRAMES] = {start, .size = end - start},
        [VALUES] = {stack, .size = PV_MIN(top + SPARE_VALUES_SIZE, end) - stack},
    };
    if (wanted[FRAMES].size > SIZE_LIMIT || wanted[VALUES].size > SIZE_LIMIT)
        return false;
    moving->reader = reader;
    uint8_t *room = moving->bytes =
        pv_alloc(COPIES, 2 * sizeof(pv_address) + wanted[FRAMES].size + wanted[VALUES].size);
    struct pv_piece pieces[COPIES * PIECES + 1];
    for (size_t i = 0; i < PV_COUNT(pieces); room += pieces[i++].size) {
        pieces[i] = wanted[i % PIECES];
        pieces[i].out = room;
    }
    pv_memory_read_pieces(reader->process, pieces, PV_COUNT(pieces));
    reader->held[0] = pieces[FRAMES];
    reader->held[1] = pieces[VALUES];
    reading->next_frame = reading->first_frame = innermost_steady(reading, pieces);
    return reading->first_frame < end;
}

pv_address pv_ruby_moving_find_returned(const struct pv_ruby_moving *moving,
                                        const pv_address *frames, size_t count)
{
    const struct pv_ruby_reader *reader = moving->reader;
    const struct pv_ruby_layout *layout = &reader->reading.plan.layout;
    const struct pv_piece *before = &reader->held[0];
    pv_address innermost = UINT64_MAX;
    PV_AUTO_FREE uint8_t *bytes = pv_alloc(1, before->size);
    struct pv_piece now[] = {
        [INNERMOST] = {reader->reading.thread.context + layout->context.frame, sizeof(innermost),
                       .out = &innermost},
        [FRAMES] = {before->address, before->size, .out = bytes},
    };
    pv_memory_read_pieces(reader->process, now, PV_COUNT(now));
    while (count--)
        if (frames[count] < innermost ||
            !have_same_call(layout, before, &now[FRAMES], frames[count]))
            return frames[count];
    return 0;
}

void pv_ruby_moving_release(struct pv_ruby_moving *moving)
{
    if (moving->reader)
        memset(moving->reader->held, 0, sizeof(moving->reader->held));
    free(moving->bytes);
}
