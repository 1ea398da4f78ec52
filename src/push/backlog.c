#include "push/backlog.h"

#include "base/hash.h"

#define LONGEST_BACKOFF (60 * PV_SECOND)

enum {
    DOUBLING_LIMIT = 16
};

/* By between half and all of a delay that doubles, so that a fleet does not come back in step. */
static void back_off(struct pv_backoff *backoff)
{
    int64_t now = pv_clock_now();
    int64_t delay = PV_FIRST_BACKOFF << PV_MIN(backoff->failures, DOUBLING_LIMIT);
    int64_t half = PV_MIN(delay, LONGEST_BACKOFF) / 2;
    backoff->until = now + half + (int64_t)(pv_hash_word((uint64_t)now) % (uint64_t)half);
    backoff->failures++;
}

/* Valid until the next call. */
static struct pv_backoff *backoff_of(struct pv_backlog *backlog, uint64_t key)
{
    uint64_t *place = pv_map_slot(&backlog->places, key);
    if (!*place) {
        PV_PUSH(&backlog->backoffs, (struct pv_backoff){0});
        *place = backlog->backoffs.count;
    }
    return &backlog->backoffs.items[*place - 1];
}

static bool is_past_limit(const struct pv_backlog *backlog, const struct pv_backoff *backoff)
{
    return backlog->failure_limit && backoff->failures >= backlog->failure_limit;
}

static bool is_parked(const struct pv_backlog *backlog, const struct pv_backlog_piece *piece)
{
    return backlog->uploader->counters->accepted < piece->parked_until;
}

/* It goes by the round's start, so that a series fails once in a round, however slow that is. */
static bool is_due(struct pv_backlog *backlog, const struct pv_backlog_piece *piece)
{
    const struct pv_backoff *backoff = backoff_of(backlog, piece->key);
    return backoff->until <= backlog->round_began && piece->failures <= backoff->fewest &&
           !is_parked(backlog, piece);
}

static void note_failure(struct pv_backlog *backlog, struct pv_backlog_piece *piece,
                         bool is_blocked)
{
    struct pv_backoff *backoff = backoff_of(backlog, piece->key);
    piece->failures++;
    back_off(backoff);
    if (!is_blocked && !is_past_limit(backlog, backoff))
        return;
    /* The same request would get the same answer, unless a success shows that things have changed.
     */
    piece->parked_until = backlog->uploader->counters->accepted + 1;
    if (backlog->failure_limit)
        backoff->until = 0;
}

static bool wait_out_pause(struct pv_backlog *backlog)
{
    while (pv_clock_now() < backlog->paused_until)
        if (!pv_lifetime_wait(backlog->uploader->lifetime, backlog->paused_until))
            return false;
    return !pv_lifetime_is_over(backlog->uploader->lifetime);
}

static bool is_sent(const struct pv_backlog_file *file, const struct pv_backlog_piece *piece)
{
    return piece->progress.totals >= file->upload->series.ranges.items[piece->series].count;
}

enum step {
    GO_ON,
    END_ROUND,
    GIVE_UP,
};

static enum step send_piece(struct pv_backlog *backlog, struct pv_backlog_file *file,
                            struct pv_backlog_piece *piece)
{
    while (!is_sent(file, piece) && is_due(backlog, piece)) {
        if (!wait_out_pause(backlog))
            return GIVE_UP;
        struct pv_answer answer =
            pv_upload_send(backlog->uploader, file->upload, piece->series, &piece->progress);
        backlog->paused_until = pv_clock_now() + answer.delay;
        if (answer.outcome == PV_OUTCOME_UNREACHABLE) {
            back_off(&backlog->receiver);
            return is_past_limit(backlog, &backlog->receiver) ? GIVE_UP : END_ROUND;
        }
        bool is_down = answer.outcome == PV_OUTCOME_RETRY && (answer.delay || !answer.status);
        backlog->receiver.failures = is_down ? backlog->receiver.failures + 1 : 0;
        if (is_past_limit(backlog, &backlog->receiver))
            return GIVE_UP;
        if (answer.outcome == PV_OUTCOME_RETRY || answer.outcome == PV_OUTCOME_BLOCKED) {
            note_failure(backlog, piece, answer.outcome == PV_OUTCOME_BLOCKED);
        } else if (answer.outcome != PV_OUTCOME_TOO_LARGE) {
            backoff_of(backlog, piece->key)->failures = 0;
            file->was_refused |= answer.outcome == PV_OUTCOME_REFUSED;
            if (backlog->owner.save)
                backlog->owner.save(file, piece);
        }
    }
    return GO_ON;
}

static struct pv_error *open_file(struct pv_backlog *backlog, struct pv_backlog_file *file)
{
    if (file->upload)
        return NULL;
    PV_TRY(pv_upload_open(backlog->uploader, file->path, file->started, &file->upload));
    const struct pv_series *series = &file->upload->series;
    if (file->is_known) {
        if (series->ranges.count == file->series_count && series->totals.count == file->total_count)
            return NULL;
        return pv_error_remedy(
            pv_error_new(PV_FAILED, "'%s' changed during its upload", file->path),
            "upload it once it is complete");
    }
    file->is_known = true;
    file->series_count = series->ranges.count;
    file->total_count = series->totals.count;
    for (uint32_t i = 0; i < series->ranges.count; i++)
        PV_PUSH(&file->pieces,
                (struct pv_backlog_piece){.key = pv_series_key(series, i), .series = i});
    if (backlog->owner.restore)
        backlog->owner.restore(file);
    return NULL;
}

/* Of a file that waits for long, few pieces are left, so it gives their room back. */
static void drop_sent_pieces(struct pv_backlog_file *file)
{
    PV_AUTO_FREE struct pv_backlog_piece *all = PV_TAKE(file->pieces.items);
    size_t count = file->pieces.count;
    file->pieces.count = file->pieces.capacity = 0;
    for (size_t i = 0; i < count; i++)
        if (!is_sent(file, &all[i]))
            PV_PUSH(&file->pieces, all[i]);
}

/* A file that is finished is left all zeros. */
static enum step send_file(struct pv_backlog *backlog, struct pv_backlog_file *file)
{
    PV_AUTO_PTR(pv_error) error = open_file(backlog, file);
    enum step step = GO_ON;
    for (size_t i = 0; !error && step == GO_ON && i < file->pieces.count; i++)
        step = send_piece(backlog, file, &file->pieces.items[i]);
    if (!error)
        drop_sent_pieces(file);
    if (error || !file->pieces.count) {
        backlog->owner.finish(backlog->owner.context, file, error);
        pv_backlog_file_release(file);
    } else if (!file->is_stream && backlog->files.count > 1) {
        pv_upload_free_at(&file->upload);
    }
    return step;
}

static bool needs_visit(struct pv_backlog *backlog, const struct pv_backlog_file *file)
{
    PV_EACH (piece, &file->pieces)
        if (is_due(backlog, piece))
            return true;
    return !file->is_known;
}

static void drop_finished_files(struct pv_backlog *backlog)
{
    size_t kept = 0;
    PV_EACH (file, &backlog->files)
        if (file->path)
            backlog->files.items[kept++] = *file;
    backlog->files.count = kept;
}

/* Forgets the series of which nothing waits, and finds what the next round is to try, and when. */
static void plan(struct pv_backlog *backlog)
{
    PV_AUTO(pv_backlog) before = {0};
    PV_SWAP(before.places, backlog->places);
    PV_SWAP(before.backoffs, backlog->backoffs);
    int64_t next = INT64_MAX;
    bool has_failures = false;
    PV_EACH (file, &backlog->files) {
        next = file->is_known ? next : 0;
        PV_EACH (piece, &file->pieces) {
            bool is_first = !pv_map_find(&backlog->places, piece->key);
            struct pv_backoff *backoff = backoff_of(backlog, piece->key);
            if (is_first) {
                *backoff = *backoff_of(&before, piece->key);
                backoff->fewest = UINT32_MAX;
            }
            has_failures |= piece->failures != 0;
            if (!is_parked(backlog, piece)) {
                backoff->fewest = PV_MIN(backoff->fewest, piece->failures);
                next = PV_MIN(next, backoff->until);
            }
        }
    }
    backlog->next_round = PV_MAX(next, backlog->receiver.until);
    pv_troubles_end_round(&backlog->uploader->troubles, backlog->uploader->protocol->name,
                          has_failures);
}

bool pv_backlog_send(struct pv_backlog *backlog)
{
    backlog->round_began = pv_clock_now();
    if (backlog->round_began < backlog->next_round)
        return true;
    enum step step = GO_ON;
    for (size_t i = 0; step == GO_ON && i < backlog->files.count; i++) {
        struct pv_backlog_file *file = &backlog->files.items[i];
        if (needs_visit(backlog, file))
            step = pv_lifetime_is_over(backlog->uploader->lifetime) ? GIVE_UP
                                                                    : send_file(backlog, file);
    }
    drop_finished_files(backlog);
    plan(backlog);
    return step != GIVE_UP;
}

void pv_backlog_hurry(struct pv_backlog *backlog)
{
    PV_EACH (backoff, &backlog->backoffs)
        backoff->until = 0;
    backlog->receiver.until = backlog->next_round = 0;
}

void pv_backlog_file_release(struct pv_backlog_file *file)
{
    free(file->path);
    PV_ARRAY_RELEASE(&file->pieces);
    pv_upload_free_at(&file->upload);
    *file = (struct pv_backlog_file){0};
}

void pv_backlog_release(struct pv_backlog *backlog)
{
    PV_EACH (file, &backlog->files)
        pv_backlog_file_release(file);
    PV_ARRAY_RELEASE(&backlog->files);
    PV_ARRAY_RELEASE(&backlog->backoffs);
    pv_map_release(&backlog->places);
}
