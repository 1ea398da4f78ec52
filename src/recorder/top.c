#include "recorder/top.h"

#include <errno.h>

#include "base/clock.h"
#include "base/log.h"
#include "recorder/journal.h"
#include "recorder/session.h"
#include "ui/terminal/stdout_queue.h"
#include "ui/terminal/terminal.h"
#include "ui/top/page.h"

#define DEFAULT_DELAY PV_SECOND
#define DRAIN_GAP PV_SECOND
#define KEY_GAP (40 * PV_MILLISECOND)      /* a key is answered before the wait is felt */
#define FIRST_DELAY (200 * PV_MILLISECOND) /* the screen is not left empty for a whole delay */
#define HINT_DELAY PV_SECOND               /* a program may wait for a helper as it starts */

enum {
    MOST_THREADS = 20000, /* a server may start one for each request, for as long as top runs */
    PRINTED_ROWS = 20,
    PARTING_ROWS = 10, /* leave a small terminal room for the output of a program that failed */
    MOST_KEYS_AT_ONCE = 64,     /* a long paste must not hold up the ticks */
    PARTING_PATIENCE_MS = 1000, /* with a reader that has stalled, once a signal asks for the end */
};

struct top {
    struct pv_session session;
    struct pv_profile profile;
    struct pv_tally tally;
    struct pv_journal journal; /* only with a screen, which has a key to save it */
    struct pv_top_view view;
    struct pv_screen *screen; /* NULL for plain text */
    struct pv_stdout_queue feed;
    int64_t delay;
    int64_t next_update, next_drain; /* as durations of the run */
    bool needs_drawing, has_hinted;
};

static void top_release(struct top *top)
{
    pv_screen_free(top->screen);
    pv_session_release(&top->session);
    pv_stdout_queue_release(&top->feed);
    pv_top_view_release(&top->view);
    pv_journal_release(&top->journal);
    pv_tally_release(&top->tally);
    pv_profile_release(&top->profile);
}

static void tell_hint(struct top *top)
{
    const char *hint = pv_busy_children_hint(&top->session.busy_children);
    if (!hint || top->has_hinted)
        return;
    top->has_hinted = true;
    pv_log_note("%s", hint);
    if (pv_text_length(&top->view.notice) == 0)
        pv_text_add(&top->view.notice, hint);
}

static bool update_if_due(struct top *top)
{
    int64_t now = top->profile.run.duration;
    /* Without a tick there is nothing new to tell, which a low rate makes common. */
    bool has_ticked = top->profile.run.ticks > top->tally.at_update.ticks;
    if (now < top->next_update || !has_ticked || top->view.is_paused)
        return false;
    pv_tally_update(&top->tally);
    if (now >= HINT_DELAY)
        tell_hint(top);
    top->next_update = now + top->delay - (now - top->next_update) % top->delay;
    return true;
}

static void print_table(struct top *top, unsigned rows)
{
    PV_AUTO(pv_page) page = {0};
    pv_top_page_for_print(&page, &top->tally, &top->view, rows);
    pv_text_add(&top->feed.text, pv_text_string(&page.text));
}

static bool attend_feed(void *context)
{
    struct top *top = context;
    if (pv_text_length(&top->feed.text) == 0 && update_if_due(top))
        print_table(top, PRINTED_ROWS);
    pv_stdout_queue_send(&top->feed, 0);
    /* The run's end would end a launched program, which only a reader that has left is to do. */
    return !top->feed.failure || (top->feed.failure != EPIPE && top->session.launch.pid);
}

static void reset(struct top *top)
{
    pv_tally_reset(&top->tally);
    pv_journal_restart(&top->journal);
    top->next_update = top->profile.run.duration + PV_MIN(top->delay, FIRST_DELAY);
}

static void save(struct top *top)
{
    PV_AUTO_FREE char *path = NULL;
    PV_AUTO_PTR(pv_error) error = pv_journal_save(&top->journal, top->session.sudo_user, &path);
    if (error) {
        pv_text_printf(&top->view.notice, "Not saved: %s", error->message);
        pv_log_note("%s%s%s", error->message, error->remedy ? "; " : "", error->remedy ?: "");
        return;
    }
    pv_text_printf(&top->view.notice, "Saved %s", path);
    pv_log_note("saved %s", path);
}

static void drain_if_due(struct top *top)
{
    if (top->profile.run.duration < top->next_drain)
        return;
    pv_journal_drain(&top->journal);
    top->next_drain = top->profile.run.duration + DRAIN_GAP;
}

/* False if one asks for the end. */
static bool answer_keys(struct top *top)
{
    uint32_t key;
    for (int i = 0; i < MOST_KEYS_AT_ONCE && (key = pv_screen_key(top->screen)); i++) {
        enum pv_top_request request = pv_top_press(&top->view, key);
        if (request == PV_TOP_QUIT)
            return false;
        if (request == PV_TOP_RESET)
            reset(top);
        if (request == PV_TOP_SAVE)
            save(top);
        top->needs_drawing = true;
    }
    return true;
}

static bool attend_screen(void *context)
{
    struct top *top = context;
    drain_if_due(top);
    top->needs_drawing |= update_if_due(top);
    enum pv_screen_state state = pv_screen_attend(top->screen);
    if (state == PV_SCREEN_AWAY || state == PV_SCREEN_GONE)
        return state == PV_SCREEN_AWAY;
    if (!answer_keys(top))
        return false;
    if (top->needs_drawing || state == PV_SCREEN_CHANGED) {
        PV_AUTO(pv_page) page = {0};
        pv_top_page_for_screen(&page, &top->tally, &top->view, pv_screen_size(top->screen));
        pv_screen_draw(top->screen, &page);
        top->needs_drawing = false;
    }
    return true;
}

static void leave_screen(void *context)
{
    struct top *top = context;
    pv_screen_leave(top->screen);
}

static struct pv_session_listener choose_display(struct top *top)
{
    int64_t gap = PV_MIN(top->delay, KEY_GAP);
    if (pv_terminal_has_escapes(stdout)) {
        PV_AUTO_PTR(pv_error) error = pv_screen_open(&top->screen);
        if (error)
            pv_log_note("%s; %s. Printing plain text.", error->message, error->remedy);
    }
    top->next_update = top->screen ? PV_MIN(top->delay, FIRST_DELAY) : top->delay;
    if (!top->screen)
        return (struct pv_session_listener){.attend = attend_feed, .context = top, .gap = gap};
    return (struct pv_session_listener){
        .attend = attend_screen, .before_suspend = leave_screen, .context = top, .gap = gap};
}

/* The screen vanishes, perhaps because the program has ended, so its gist is left behind. */
static void print_whole_run(struct top *top)
{
    pv_tally_update(&top->tally);
    top->view.period = PV_PERIOD_ALL;
    print_table(top, isatty(STDOUT_FILENO) ? PARTING_ROWS : PRINTED_ROWS);
    pv_stdout_queue_send(&top->feed, 0);
}

struct pv_error *pv_top(const struct pv_record_options *sampling,
                        const struct pv_top_options *options, int *status)
{
    struct pv_record_options quietly = *sampling;
    quietly.streams = PV_STREAMS_OFF_TERMINAL;
    quietly.hide_progress = true;
    quietly.sampler.is_live = true;
    PV_AUTO(top) top = {
        .delay = options->delay ?: DEFAULT_DELAY,
        .view.grain = sampling->labels && sampling->labels->roots.count ? PV_GRAIN_LABEL
                      : options->by_hot_line                            ? PV_GRAIN_HOT_LINE
                      : options->by_line                                ? PV_GRAIN_LINE
                                                                        : PV_GRAIN_FUNCTION,
        .view.sort_column = PV_TOP_COLUMN_OWN_TIME,
        .view.lists_threads = sampling->view.threads,
    };
    struct pv_session_listener display = choose_display(&top);
    pv_profile_init(&top.profile, top.screen ? PV_DETAIL_TIMELINE : PV_DETAIL_THREADS);
    top.profile.run.my_code = pv_profile_add_string(&top.profile, sampling->my_code ?: "");
    top.profile.thread_limit = MOST_THREADS;
    top.journal.profile = &top.profile;
    pv_tally_init(&top.tally, &top.profile, &sampling->view, sampling->labels);
    pv_session_init(&top.session, &quietly);

    struct pv_error *error = pv_session_run(&top.session, &top.profile, display);
    pv_screen_free(PV_TAKE(top.screen));
    if (!error)
        print_whole_run(&top);
    tell_hint(&top);
    pv_session_begin_end(&top.session);
    *status = pv_session_end(&top.session, error);
    bool is_signalled = top.session.signals.stop_signal;
    pv_session_release(&top.session);
    pv_stdout_queue_send(&top.feed, is_signalled ? PARTING_PATIENCE_MS : -1);
    return error ?: pv_stdout_queue_error(&top.feed);
}
