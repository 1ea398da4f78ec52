#include "source/memory/account.h"

#include "base/alloc.h"
#include "base/clock.h"

enum {
    PEAK_PARTS = 200,     /* the peak is estimated anew once it has risen by this part, */
    ESTIMATING_PARTS = 50 /* if that takes no more than this part of pitviper's time */
};

/* Another interim report is due once the growth has risen by this part, and by so many bytes. */
enum {
    NEWS_PARTS = 32,
    LEAST_NEWS = 1 << 20,
};
#define LEAST_REPORT_GAP (100 * PV_MILLISECOND)

void pv_account_do_without(struct pv_account *account, const char *reason)
{
    account->has_tried_ledger = account->has_tried_watches = true;
    account->limitation =
        account->limitation ?: pv_sprintf("No line is named for the growth, as %s.", reason);
}

void pv_account_open_ledger(struct pv_account *account)
{
    if (account->has_tried_ledger)
        return;
    account->has_tried_ledger = true;
    PV_AUTO_PTR(pv_error) error = pv_ledger_open(&account->ledger, account->target->process);
    if (error)
        pv_account_do_without(account, error->message);
}

void pv_account_open_watches(struct pv_account *account, int program_fd)
{
    if (account->has_tried_watches || !account->ledger.pages.is_open)
        return;
    account->has_tried_watches = true;
    PV_AUTO_PTR(pv_error)
    error = pv_watches_open(&account->watches, account->target->process, program_fd);
    if (error && error->status != PV_GONE)
        account->limitation =
            pv_sprintf("Lines are named only for large blocks, as %s.", error->message);
}

static void estimate_peak(struct pv_account *account)
{
    const struct pv_resident_reading *last = &account->last;
    uint64_t before = PV_MAX(account->peak_bytes, account->first.bytes);
    if (last->bytes <= before + (before - account->first.bytes) / PEAK_PARTS ||
        last->time < account->next_estimate)
        return;
    int64_t start = pv_clock_thread();
    pv_estimate_make(&account->peak, &account->ledger, last->time, true);
    pv_ledger_mark_peak(&account->ledger);
    account->peak_bytes = last->bytes;
    account->next_estimate = last->time + ESTIMATING_PARTS * (pv_clock_thread() - start);
}

bool pv_account_update(struct pv_account *account, int64_t known_until, struct pv_text *text)
{
    struct pv_process *process = account->target->process;
    if (account->ledger.pages.is_open)
        pv_ledger_update(&account->ledger, known_until);
    struct pv_resident_reading reading = {.time = pv_clock_now()};
    if (!pv_process_read_resident(process, text, &reading.bytes, &reading.of_files))
        return false;
    if (!account->first.time) {
        account->first = reading;
        pv_oom_open(&account->oom, process);
    }
    if (reading.bytes > account->last.bytes)
        account->rose_at = reading.time;
    account->last = reading;
    if (reading.bytes > account->highest.bytes)
        account->highest = reading;

    if (account->watches.watchpoints.count)
        pv_watches_step(&account->watches, &account->ledger, reading.time);
    if (account->ledger.pages.is_open)
        estimate_peak(account);
    pv_oom_poll(&account->oom, reading.time);
    return true;
}

void pv_account_note_end(struct pv_account *account)
{
    if (!account->has_ended)
        account->verdict = pv_oom_judge(&account->oom, account->target->process);
    account->has_ended = true;
}

static void fit(const struct pv_account *account, struct pv_estimate *estimate,
                const struct pv_resident_reading *last)
{
    const struct pv_resident_reading *first = &account->first;
    /* The middle lies in any span that is cut out around the growth. */
    pv_estimate_fit(estimate, (double)last->bytes - (double)first->bytes,
                    (double)last->of_files - (double)first->of_files,
                    (first->time + PV_MIN(last->time, account->rose_at)) / 2);
}

/* Leaves it in `peak`, whichever it is. */
static void estimate_growth(struct pv_account *account)
{
    struct pv_ledger *ledger = &account->ledger;
    struct pv_estimate *estimate = &account->peak;
    if (!account->has_ended) {
        pv_watches_end_all(&account->watches, ledger, pv_clock_now());
        pv_observations_check_all(&ledger->observations);
        pv_estimate_make(estimate, ledger, account->last.time, false);
        pv_scratch_take_over(&ledger->scratch, &ledger->latest_scratch);
        pv_scratch_take_over(&ledger->scratch, &ledger->scratch_of_peak);
    }
    fit(account, estimate, account->has_ended ? &account->highest : &account->last);
    PV_EACH (share, &ledger->scratch.shares.list)
        PV_PUSH(&estimate->shares.list, *share);
}

void pv_account_conclude(struct pv_account *account)
{
    if (account->is_concluded)
        return;
    account->is_concluded = true;
    if (!account->has_tried_ledger)
        pv_account_do_without(account, "the program has no Python");
    if (pv_watches_are_dead(&account->watches) && !account->limitation)
        account->limitation = pv_strdup("Lines are named only for large blocks, as no watchpoint "
                                        "fired: this machine may have no debug registers.");
    estimate_growth(account);
    pv_watches_release(&account->watches);
    pv_ledger_release(&account->ledger);
}

static void describe_limitations(const struct pv_account *account, struct pv_text *text)
{
    const struct pv_error *failure = account->types.failure;
    pv_text_add(text, account->limitation ?: "");
    if (!account->is_concluded || account->types.latest.time || !account->types.tried_at)
        return;
    pv_text_printf(text, "%sTypes are not compared: %s.", account->limitation ? " " : "",
                   failure && (failure->status == PV_UNSUPPORTED || !account->has_ended)
                       ? failure->message
                       : "there was no time for two counts");
}

bool pv_account_has_news(const struct pv_account *account)
{
    uint64_t known = PV_MAX(account->reported.bytes, account->first.bytes);
    uint64_t step = PV_MAX((known - account->first.bytes) / NEWS_PARTS, LEAST_NEWS);
    return account->highest.bytes >= known + step &&
           account->last.time - account->reported.time >= LEAST_REPORT_GAP;
}

static void estimate_interim(const struct pv_account *account, struct pv_estimate *interim)
{
    interim->shared = account->peak.shared;
    PV_EACH (share, &account->peak.shares.list)
        PV_PUSH(&interim->shares.list, *share);
    fit(account, interim, &account->highest);
}

void pv_account_report(struct pv_account *account, const struct pv_capture_sink *sink)
{
    if (!account->first.time)
        return;
    account->reported =
        (struct pv_resident_reading){account->last.time, .bytes = account->highest.bytes};
    PV_AUTO(pv_estimate) interim = {0};
    if (!account->is_concluded)
        estimate_interim(account, &interim);
    const struct pv_type_history *history = &account->types;
    PV_AUTO_ARRAY pv_type_changes types = {0};
    pv_type_history_compare(history, &types);
    PV_AUTO(pv_text) limitations = {0};
    describe_limitations(account, &limitations);
    struct pv_memory_report report = {
        .types = types.items,
        .type_count = types.count,
        .counted_span = history->latest.time ? history->latest.time - history->first.time : 0,
        .limitation = pv_text_string(&limitations),
        .shares = account->is_concluded ? &account->peak.shares : &interim.shares,
        .is_last = account->is_concluded,
        .is_of_peak = account->has_ended,
        .verdict = account->verdict,
        .limit = account->oom.limit,
    };
    struct pv_capture capture = {PV_CAPTURE_MEMORY, account->target, account->last.time,
                                 .memory = &report};
    sink->deliver(sink->context, &capture);
}

void pv_account_close(struct pv_account *account, const struct pv_capture_sink *sink)
{
    pv_account_conclude(account);
    if (!account->is_closed)
        pv_account_report(account, sink);
    account->is_closed = true;
}

void pv_account_release(struct pv_account *account)
{
    pv_watches_release(&account->watches);
    pv_ledger_release(&account->ledger);
    pv_estimate_release(&account->peak);
    pv_type_history_release(&account->types);
    pv_oom_release(&account->oom);
    free(PV_TAKE(account->limitation));
}
