#include "push/upload.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/log.h"
#include "format/load.h"

enum {
    SIZE_CUT_LIMIT = 8
};

void pv_sender_release(struct pv_sender *uploader)
{
    pv_troubles_release(&uploader->troubles);
}

static void adapt(struct pv_sender *uploader, struct pv_profile *profile)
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

struct pv_error *pv_upload_open(struct pv_sender *uploader, const char *path, int64_t started,
                                struct pv_upload **opened)
{
    PV_AUTO_PTR(pv_upload) upload = PV_NEW(struct pv_upload);
    struct pv_profile *profile = &upload->profile;
    pv_profile_init(profile, PV_DETAIL_STACKS);
    PV_TRY(pv_load((char *const[]){(char *)path, NULL}, NULL, profile));
    if (profile->run.started <= 0) {
        profile->run.started = started;
        pv_log_note("'%s' does not say when it was sampled, so it gets the time of its file", path);
    }
    if (uploader->service)
        profile->run.service = pv_profile_add_string(profile, uploader->service);
    if (uploader->protocol->adapt)
        adapt(uploader, profile);
    pv_series_init(&upload->series, profile);
    *opened = PV_TAKE(upload);
    return NULL;
}

void pv_upload_free(struct pv_upload *upload)
{
    pv_series_release(&upload->series);
    pv_profile_release(&upload->profile);
    free(upload);
}

/* Shortens the batch until it fits, and returns its size. */
static size_t encode_what_fits(const struct pv_sender *uploader, struct pv_batch *batch,
                               struct pv_text *body)
{
    const size_t limit = uploader->protocol->size_limit >> uploader->size_cuts;
    for (batch->count = PV_MIN(batch->count, uploader->protocol->total_limit);;) {
        pv_text_cut(body, 0);
        size_t size = uploader->protocol->encode(batch, body);
        if (size <= limit || batch->count == 1)
            return size;
        batch->count = PV_MAX(batch->count * limit / size * 7 / 8, 1);
    }
}

/* False if nothing smaller can be sent. */
static bool shrink(struct pv_sender *uploader, const struct pv_batch *batch, size_t size)
{
    if (batch->count == 1 || uploader->size_cuts == SIZE_CUT_LIMIT)
        return false;
    do
        uploader->size_cuts++;
    while (uploader->size_cuts < SIZE_CUT_LIMIT &&
           uploader->protocol->size_limit >> uploader->size_cuts >= size);
    return true;
}

static void count(struct pv_upload_counters *counters, enum pv_outcome outcome)
{
    if (outcome == PV_OUTCOME_ACCEPTED) {
        counters->accepted++;
        counters->accepted_at = (uint64_t)pv_clock_today();
    } else if (outcome == PV_OUTCOME_REFUSED) {
        counters->refused++;
    } else {
        counters->retried++;
    }
}

struct pv_answer pv_upload_send(struct pv_sender *uploader, const struct pv_upload *upload,
                                uint32_t series, struct pv_series_progress *progress)
{
    struct pv_batch batch = pv_series_rest(&upload->series, series, *progress);
    PV_AUTO(pv_text) body = {0};
    size_t size = encode_what_fits(uploader, &batch, &body);
    struct pv_answer answer = pv_client_send(uploader->client, &body);
    if (answer.outcome == PV_OUTCOME_TOO_LARGE && !shrink(uploader, &batch, size))
        answer.outcome = PV_OUTCOME_REFUSED;
    count(uploader->counters, answer.outcome);
    pv_troubles_note(&uploader->troubles, uploader->protocol->name,
                     pv_profile_string(batch.profile, batch.labels->values[PV_SERIES_SERVICE]),
                     &answer);
    if (answer.outcome == PV_OUTCOME_ACCEPTED || answer.outcome == PV_OUTCOME_REFUSED) {
        progress->totals += (uint32_t)batch.count;
        progress->parts++;
    }
    return answer;
}
