/* Reads a recording as far as it is whole, and says what is missing. */
#include <inttypes.h>

#include "base/log.h"
#include "format/recording/chunks.h"
#include "format/recording/decoder.h"
#include "format/table.h"
#include "profile/model/run.h"

enum {
    /* A thousand threads that sleep for good come to about 1,000 times. */
    MOST_EXPANSION = 5000,
    FREE_EXPANSION = 256 << 20, /* what a file of any size may expand to */
};

static struct pv_error *take_chunk(struct pv_decoder *decoder, const struct pv_chunk_reader *chunks,
                                   struct pv_cursor records)
{
    if (chunks->expanded_size > PV_MAX(FREE_EXPANSION, chunks->offset * MOST_EXPANSION))
        return pv_error_new(PV_MALFORMED, "it expands to more than %d times its size",
                            MOST_EXPANSION);
    struct pv_error *error = pv_decoder_take(decoder, records);
    return error ? pv_error_context(error, "before byte %" PRIu64, chunks->offset) : NULL;
}

static struct pv_error *tell_loss(struct pv_reading *reading, const struct pv_chunk_reader *chunks,
                                  enum pv_chunk_outcome outcome)
{
    const char *state = outcome == PV_CHUNK_DAMAGED ? "damaged" : "cut short";
    if (chunks->expanded_size == 0)
        return pv_error_new(PV_MALFORMED, "it is %s within its first chunk, and has no samples",
                            state);
    struct pv_run *run = &reading->profile->run;
    run->losses[PV_LOSS_CUT_SHORT]++;
    run->is_complete = false;
    pv_log_note("%s is %s: its first %" PRIu64 " bytes (%.1f s) are whole, and the rest is lost",
                pv_input_name(reading->input), state, chunks->offset, pv_run_seconds(run));
    return NULL;
}

static struct pv_error *read_recording(struct pv_reading *reading)
{
    PV_AUTO(pv_chunk_reader) chunks = {0};
    PV_TRY(pv_chunk_reader_open(&chunks, reading->input));
    PV_AUTO(pv_decoder) decoder = {0};
    pv_decoder_init(&decoder, reading, chunks.version);
    enum pv_chunk_outcome outcome = PV_CHUNK_READ;
    struct pv_cursor records;
    while (!decoder.has_ended && (outcome = pv_chunk_read(&chunks, &records)) == PV_CHUNK_READ)
        PV_TRY(take_chunk(&decoder, &chunks, records));

    struct pv_run *run = &reading->profile->run;
    run->duration = PV_MAX(run->duration, decoder.last_time);
    PV_TRY(pv_decoder_add_interim_growth(&decoder));
    const char *name = pv_input_name(reading->input);
    if (decoder.has_unknown_loss)
        pv_log_note("%s counts losses of a kind that only a newer pitviper can show", name);
    if (!decoder.has_ended)
        return pv_decoder_add_ongoing_waits(&decoder) ?: tell_loss(reading, &chunks, outcome);
    if (pv_input_peek(reading->input, 1).left)
        pv_log_note("%s goes on after the end of the recording; that part was not read", name);
    return NULL;
}

const struct pv_reader pv_recording_reader = {.recognises = pv_chunks_recognise,
                                              .read = read_recording};
