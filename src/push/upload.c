#include "push/upload.h"

#include <ctype.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/log.h"
#include "format/load.h"

#define FIRST_DELAY (250 * PV_MILLISECOND)
#define LONGEST_DELAY (60 * PV_SECOND)

enum {
    SIZE_CUT_LIMIT = 8,
    DOUBLING_LIMIT = 16,
};

/* Words that differ only in their numbers tell of the same trouble. */
static uint64_t hash_trouble(const struct pv_answer *answer)
{
    uint64_t hash = answer->outcome + 1;
    for (const char *character = answer->words; *character; character++)
        if (!isdigit((unsigned char)*character))
            hash = pv_hash_word(hash ^ (uint8_t)*character);
    return hash;
}

static void report(struct pv_uploader *uploader, const struct pv_answer *answer)
{
    static const char *const consequences[] = {
        [PV_OUTCOME_ACCEPTED] = "took a profile, with a warning",
        [PV_OUTCOME_RETRY] = "did not take a profile, which will be sent again",
        [PV_OUTCOME_TOO_LARGE] = "is being sent smaller profiles",
        [PV_OUTCOME_REFUSED] = "refused a profile, which is lost",
    };
    uint64_t trouble = *answer->words ? hash_trouble(answer) : 0;
    const char *name = uploader->protocol->name;
    if (trouble && trouble != uploader->trouble)
        pv_log_note("the %s receiver %s: %s", name, consequences[answer->outcome], answer->words);
    else if (!trouble && uploader->trouble)
        pv_log_note("the %s receiver takes profiles again", name);
    uploader->trouble = trouble;
}

/* Between half and all of a delay that doubles, so that a fleet does not come back in step. */
static int64_t backoff(unsigned attempt)
{
    int64_t delay = PV_MIN(FIRST_DELAY << PV_MIN(attempt - 1, DOUBLING_LIMIT), LONGEST_DELAY);
    uint64_t random = pv_hash_word((uint64_t)pv_clock_now());
    return delay / 2 + (int64_t)(random % (uint64_t)(delay / 2));
}

/* The announcement of the end cuts a backoff short, but not a delay that was asked for. */
static bool wait_to_retry(struct pv_lifetime *lifetime, const struct pv_answer *answer,
                          unsigned attempt)
{
    if (pv_lifetime_is_ending(lifetime) && !answer->delay && attempt > 1)
        return false;
    int64_t now = pv_clock_now(), earliest = now + answer->delay;
    bool goes_on = pv_lifetime_wait(lifetime, PV_MAX(earliest, now + backoff(attempt)));
    while (goes_on && pv_clock_now() < earliest)
        goes_on = pv_lifetime_wait(lifetime, earliest);
    return goes_on;
}

/* PV_OUTCOME_RETRY if it had to give up. */
static enum pv_outcome deliver(struct pv_uploader *uploader, const struct pv_text *body,
                               bool can_shrink)
{
    struct pv_upload_counters *counters = uploader->counters;
    for (unsigned attempt = 1;; attempt++) {
        struct pv_answer answer = pv_client_send(uploader->client, body);
        if (answer.outcome == PV_OUTCOME_TOO_LARGE && !can_shrink)
            answer.outcome = PV_OUTCOME_REFUSED;
        report(uploader, &answer);
        if (answer.outcome == PV_OUTCOME_ACCEPTED) {
            counters->accepted++;
            counters->accepted_at = (uint64_t)(pv_clock_read(CLOCK_REALTIME) / PV_SECOND);
        } else if (answer.outcome == PV_OUTCOME_REFUSED) {
            counters->refused++;
        } else {
            counters->retried++;
        }
        if (answer.outcome != PV_OUTCOME_RETRY || attempt == uploader->attempt_limit ||
            !wait_to_retry(uploader->lifetime, &answer, attempt))
            return answer.outcome;
    }
}

/* Returns the size of the batch that it has encoded. */
static size_t encode_what_fits(const struct pv_uploader *uploader, const struct pv_series *series,
                               const struct pv_checkpoint *checkpoint, struct pv_batch *batch,
                               struct pv_text *body)
{
    const size_t limit = uploader->protocol->size_limit >> uploader->size_cuts;
    for (size_t most = uploader->protocol->total_limit;;) {
        *batch = pv_series_batch(series, checkpoint->done, most);
        batch->part = checkpoint->part;
        pv_text_cut(body, 0);
        size_t size = uploader->protocol->encode(batch, body);
        if (size <= limit || batch->count == 1)
            return size;
        most = PV_MAX(batch->count * limit / size * 7 / 8, 1);
    }
}

static void cut_size_below(struct pv_uploader *uploader, size_t size)
{
    do
        uploader->size_cuts++;
    while (uploader->size_cuts < SIZE_CUT_LIMIT &&
           uploader->protocol->size_limit >> uploader->size_cuts >= size);
}

static void send_series(struct pv_uploader *uploader, const struct pv_series *series,
                        struct pv_checkpoint *checkpoint)
{
    PV_AUTO(pv_text) body = {0};
    while (checkpoint->done < series->totals.count) {
        if (pv_lifetime_is_over(uploader->lifetime))
            return;
        struct pv_batch batch;
        size_t size = encode_what_fits(uploader, series, checkpoint, &batch, &body);
        enum pv_outcome outcome =
            deliver(uploader, &body, batch.count > 1 && uploader->size_cuts < SIZE_CUT_LIMIT);
        if (outcome == PV_OUTCOME_RETRY)
            return;
        if (outcome == PV_OUTCOME_TOO_LARGE) {
            cut_size_below(uploader, size);
            continue;
        }
        checkpoint->done += batch.count;
        checkpoint->part = batch.ends_series ? 0 : batch.part + 1;
        if (checkpoint->save)
            checkpoint->save(checkpoint);
    }
    checkpoint->is_finished = true;
}

static void adapt(struct pv_uploader *uploader, struct pv_profile *profile)
{
    PV_AUTO(pv_text) left_out = {0};
    uploader->protocol->adapt(profile, &left_out);
    uint64_t hash = pv_hash_bytes(pv_text_string(&left_out), pv_text_length(&left_out), 0);
    if (!pv_text_length(&left_out) || hash == uploader->left_out)
        return;
    uploader->left_out = hash;
    pv_log_note(
        "the %s receiver is not sent %s, which would make too many series; --otlp sends everything",
        uploader->protocol->name, pv_text_string(&left_out));
}

struct pv_error *pv_upload(struct pv_uploader *uploader, const char *path,
                           struct pv_checkpoint *checkpoint)
{
    PV_AUTO(pv_profile) profile;
    pv_profile_init(&profile, PV_DETAIL_STACKS);
    PV_TRY(pv_load((char *const[]){(char *)path, NULL}, NULL, &profile));
    const struct pv_run *run = &profile.run;
    if (!run->rate || run->started <= 0 || run->mode >= PV_MODE_COUNT)
        return pv_error_remedy(
            pv_error_new(PV_UNSUPPORTED, "'%s' does not say when and how it was sampled", path),
            "upload a recording or a pprof file");
    if (uploader->protocol->adapt)
        adapt(uploader, &profile);
    PV_AUTO(pv_series) series;
    pv_series_init(&series, &profile);
    send_series(uploader, &series, checkpoint);
    return NULL;
}
