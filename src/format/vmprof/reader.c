/* Reads a vmprof file as far as it is whole. Names may follow the samples that use them, so the
 * distinct stacks are counted first, and named at the end. */
#include <inttypes.h>

#include "base/alloc.h"
#include "base/log.h"
#include "format/table.h"
#include "profile/model/dedup.h"
#include "profile/view/file_kind.h"
#include "vmprof/stack.h"

enum {
    PIECE_SIZE = 2 * PV_VMPROF_LARGEST_RECORD,
    MOST_DISTINCT = 10000000, /* stacks, or ids that have a name */
};

#define RENAMED (UINT64_C(1) << 63) /* the id has had another name */

struct tally {
    uint64_t count, growth; /* the second in bytes */
};

struct parser {
    struct pv_profile *profile;
    struct pv_vmprof_dialect dialect;
    uint64_t offset; /* of what has been read whole */
    bool has_ended;
    struct pv_profile names;      /* PyPy names all its code, of which little is sampled */
    struct pv_map codes, symbols; /* by id: 1 + a frame of `names`, and RENAMED */
    uint64_t renamings;
    uint64_t resident;
    struct pv_intern stacks; /* each is a thread, and then entries */
    PV_ARRAY(struct tally) tallies;
    struct pv_text key;
    struct pv_dedup dedup;
};

static void parser_release(struct parser *parser)
{
    pv_profile_release(&parser->names);
    pv_map_release(&parser->codes);
    pv_map_release(&parser->symbols);
    pv_intern_release(&parser->stacks);
    PV_ARRAY_RELEASE(&parser->tallies);
    pv_text_release(&parser->key);
    pv_dedup_release(&parser->dedup);
}

static void count_stack(struct parser *parser, const struct pv_vmprof_record *record)
{
    pv_text_cut(&parser->key, 0);
    pv_text_add_bytes(&parser->key, &record->stack.thread, sizeof(record->stack.thread));
    pv_text_add_bytes(&parser->key, record->stack.entries.next, record->stack.entries.left);
    uint32_t index =
        pv_intern_add(&parser->stacks, pv_text_string(&parser->key), pv_text_length(&parser->key));
    if (index == parser->tallies.count)
        PV_PUSH(&parser->tallies, (struct tally){0});
    struct tally *tally = &parser->tallies.items[index];
    tally->count = pv_count_add(tally->count, record->stack.count);
    uint64_t resident = record->stack.resident;
    if (!resident || resident > UINT32_MAX)
        return;
    if (parser->resident && resident > parser->resident)
        tally->growth = pv_count_add(tally->growth, (resident - parser->resident) * 1024);
    parser->resident = resident;
}

/* A native function has a source file, or else its library, or else "-". */
static void place_symbol(const struct pv_profile *profile, struct pv_frame *frame)
{
    const char *place = pv_profile_string(profile, frame->file);
    frame->kind = PV_FRAME_NATIVE;
    if (frame->first_line || pv_file_kind_of(place) == PV_FILE_NATIVE_SOURCE)
        return;
    frame->module = strcmp(place, "-") == 0 ? 0 : frame->file;
    frame->file = 0;
}

static void learn_name(struct parser *parser, const struct pv_vmprof_record *record)
{
    struct pv_frame frame = {
        .name = pv_reader_string(&parser->names, record->name.function),
        .file = pv_reader_string(&parser->names, record->name.file),
        .first_line = record->name.line,
    };
    bool is_code = record->kind == PV_VMPROF_CODE;
    if (!is_code)
        place_symbol(&parser->names, &frame);
    uint64_t named = 1 + (uint64_t)pv_profile_add_frame(&parser->names, &frame);
    uint64_t *known = pv_map_slot(is_code ? &parser->codes : &parser->symbols, record->name.id);
    *known = named | (*known && *known != named ? RENAMED : 0);
}

static struct pv_error *take_record(struct parser *parser, const struct pv_vmprof_record *record)
{
    struct pv_run *run = &parser->profile->run;
    if (record->kind == PV_VMPROF_STACK)
        count_stack(parser, record);
    else if (record->kind == PV_VMPROF_CODE || record->kind == PV_VMPROF_SYMBOL)
        learn_name(parser, record);
    else if (record->kind == PV_VMPROF_START)
        run->started = record->time;
    parser->has_ended = record->kind == PV_VMPROF_END;
    if (parser->has_ended && run->started && record->time > run->started)
        run->duration = record->time - run->started;
    if (PV_MAX(parser->tallies.count, parser->codes.count + parser->symbols.count) > MOST_DISTINCT)
        return pv_error_new(PV_MALFORMED, "it is past the limit of %d different stacks or names",
                            MOST_DISTINCT);
    return pv_reader_check_limits(&parser->names);
}

static struct pv_error *take_records(struct parser *parser, struct pv_input *input,
                                     enum pv_vmprof_outcome *outcome)
{
    for (size_t taken = 1; taken && !parser->has_ended && *outcome != PV_VMPROF_DAMAGED;) {
        struct pv_cursor piece = pv_input_peek(input, PIECE_SIZE), rest = piece;
        struct pv_vmprof_record record;
        while (!parser->has_ended &&
               (*outcome = pv_vmprof_read(&parser->dialect, &rest, &record)) == PV_VMPROF_READ)
            PV_TRY(take_record(parser, &record));
        taken = pv_input_read(input, piece.left - rest.left).left;
        parser->offset += taken;
    }
    return NULL;
}

struct flaws {
    bool lacks_name, has_doubtful_name;
};

static pv_frame_id name_frame(struct parser *parser, const struct pv_vmprof_frame *raw,
                              struct flaws *flaws)
{
    struct pv_profile *profile = parser->profile;
    const uint64_t *known =
        pv_map_find(raw->is_native ? &parser->symbols : &parser->codes, raw->id);
    if (known) {
        struct pv_frame frame = *pv_profile_frame(&parser->names, (pv_frame_id)*known - 1);
        pv_string_id *texts[] = {&frame.name, &frame.file, &frame.module};
        for (size_t i = 0; i < PV_COUNT(texts); i++)
            *texts[i] =
                pv_profile_add_string(profile, pv_profile_string(&parser->names, *texts[i]));
        flaws->has_doubtful_name |= (*known & RENAMED) != 0;
        frame.line = raw->line;
        return pv_profile_add_frame(profile, &frame);
    }
    if (raw->is_native) {
        PV_AUTO_FREE char *address = pv_sprintf("0x%" PRIx64, raw->id & ~UINT64_C(1));
        struct pv_frame frame = {pv_profile_add_string(profile, address), .kind = PV_FRAME_NATIVE};
        return pv_profile_add_frame(profile, &frame);
    }
    flaws->lacks_name = true;
    return pv_profile_add_marker(profile, pv_loss_causes[PV_LOSS_UNKNOWN_CODE].frame);
}

static pv_stack_id add_lost_root(struct pv_profile *profile, enum pv_loss loss, uint64_t count)
{
    profile->run.losses[loss] = pv_count_add(profile->run.losses[loss], count);
    return pv_profile_add_stack(profile, 0,
                                pv_profile_add_marker(profile, pv_loss_causes[loss].frame));
}

static uint32_t add_total(struct parser *parser, const struct pv_vmprof_stack *stack,
                          struct pv_total total)
{
    struct pv_profile *profile = parser->profile;
    if (stack->is_truncated || !stack->frames.count)
        total.stack = add_lost_root(
            profile, stack->is_truncated ? PV_LOSS_TRUNCATED : PV_LOSS_UNREADABLE, total.count);
    struct flaws flaws = {0};
    for (size_t i = stack->frames.count; i-- > 0;)
        total.stack = pv_profile_add_stack(profile, total.stack,
                                           name_frame(parser, &stack->frames.items[i], &flaws));
    uint64_t *unnamed = &profile->run.losses[PV_LOSS_UNKNOWN_CODE];
    *unnamed = pv_count_add(*unnamed, flaws.lacks_name ? total.count : 0);
    parser->renamings = pv_count_add(parser->renamings, flaws.has_doubtful_name ? total.count : 0);
    return pv_profile_add_total(profile, &total);
}

static struct pv_error *add_totals(struct parser *parser)
{
    struct pv_profile_process entry = {.parent = PV_NO_PROCESS};
    struct pv_profile_thread thread = {.process = pv_dedup_process(&parser->dedup, entry)};
    PV_AUTO(pv_vmprof_stack) stack = {0};
    for (uint32_t i = 0; i < parser->tallies.count; i++) {
        const struct pv_interned *key = &parser->stacks.entries.items[i];
        struct pv_cursor bytes = pv_cursor_over(key->bytes, key->size);
        PV_CURSOR_GET(&bytes, &thread.runtime_id);
        pv_vmprof_stack_decode(&stack, &parser->dialect, bytes);
        struct pv_total total = {
            .thread = pv_dedup_thread(&parser->dedup, thread),
            .state = parser->dialect.is_real_time ? 0 : PV_SAMPLE_ACTIVE,
            .count = parser->tallies.items[i].count,

        };
        pv_reader_add_growth(parser->profile, add_total(parser, &stack, total),
                             parser->tallies.items[i].growth);
        PV_TRY(pv_reader_check_limits(parser->profile));
    }
    return NULL;
}

static struct pv_error *tell_loss(struct parser *parser, struct pv_input *input,
                                  enum pv_vmprof_outcome outcome)
{
    PV_AUTO_PTR(pv_error) failure = pv_input_failure(input);
    /* Only what is broken is read in part: a limit has a remedy, and a failed read may pass. */
    if (failure && (failure->status != PV_MALFORMED || failure->remedy))
        return PV_TAKE(failure);
    const char *state = outcome == PV_VMPROF_DAMAGED ? "damaged" : "cut short";
    if (!parser->tallies.count)
        return pv_error_remedy(pv_error_new(PV_MALFORMED,
                                            "it is %s at byte %" PRIu64 ", before its first sample",
                                            state, parser->offset),
                               "record it again; vmprof's formats up to version 6 are read");
    parser->profile->run.losses[PV_LOSS_CUT_SHORT]++;
    pv_log_note("%s is %s: its first %" PRIu64 " bytes are whole, and the rest is lost, with any "
                "names that vmprof had yet to write",
                pv_input_name(input), state, parser->offset);
    return NULL;
}

static struct pv_error *read_vmprof(struct pv_reading *reading)
{
    PV_AUTO(parser) parser = {.profile = reading->profile, .dedup.profile = reading->profile};
    pv_profile_init(&parser.names, PV_DETAIL_STACKS);
    enum pv_vmprof_outcome outcome = PV_VMPROF_READ;
    PV_TRY(take_records(&parser, reading->input, &outcome));
    if (!parser.has_ended)
        PV_TRY(tell_loss(&parser, reading->input, outcome));
    PV_TRY(add_totals(&parser));
    if (parser.renamings)
        pv_log_note("%s gives some code addresses several names; the last is used, which may be "
                    "wrong in %" PRIu64 " of its samples",
                    pv_input_name(reading->input), parser.renamings);

    struct pv_run *run = &reading->profile->run;
    const uint64_t second = PV_SECOND / PV_MICROSECOND, period = parser.dialect.period;
    run->rate = period && period <= second ? (uint32_t)((second + period / 2) / period) : 0;
    run->mode = parser.dialect.is_real_time ? PV_MODE_WALL : PV_MODE_CPU;
    return NULL;
}

const struct pv_reader pv_vmprof_reader = {.recognises = pv_vmprof_recognise, .read = read_vmprof};
