#include "ui/progress.h"

#include <inttypes.h>
#include <poll.h>

#include "base/clock.h"
#include "base/text.h"
#include "ui/terminal/terminal.h"

#define ERASE_REST_OF_LINE "\x1b[K"

enum {
    BAR_COLUMNS = 20
};

static const int64_t DRAW_INTERVAL = 250 * PV_MILLISECOND;

void pv_progress_begin(struct pv_progress *progress, int64_t planned_duration_ns)
{
    *progress = (struct pv_progress){
        .is_on = pv_terminal_has_escapes(stderr),
        .planned_duration = planned_duration_ns,
    };
}

static void add_time(struct pv_text *line, int64_t duration)
{
    int64_t seconds = duration / PV_SECOND;
    pv_text_printf(line, "%" PRId64 ":%02" PRId64, seconds / 60, seconds % 60);
}

void pv_progress_add_bar(struct pv_text *line, double share)
{
    pv_text_add(line, "[");
    for (int column = 1; column <= BAR_COLUMNS; column++)
        pv_text_add(line, column <= share * BAR_COLUMNS ? "#" : "-");
    pv_text_add(line, "] ");
}

/* Only ASCII, so that a byte is a column. */
static void describe(const struct pv_progress *progress, const struct pv_run *run,
                     struct pv_text *line)
{
    pv_text_add(line, "Recording ");
    if (progress->planned_duration)
        pv_progress_add_bar(line, (double)run->duration / (double)progress->planned_duration);
    add_time(line, run->duration);
    if (progress->planned_duration) {
        pv_text_add(line, " of ");
        add_time(line, progress->planned_duration);
    }
    pv_text_printf(line, ", %" PRIu64 " sample%s (Ctrl-C stops)", run->samples,
                   run->samples == 1 ? "" : "s");
}

/* A terminal that is stopped with Ctrl-S, or slow, must not hold up the ticks. */
static bool takes_output_now(void)
{
    return poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, 0) == 1;
}

bool pv_progress_is_due(struct pv_progress *progress, int64_t duration)
{
    if (!progress->is_on || duration < progress->next_draw)
        return false;
    progress->next_draw = duration + DRAW_INTERVAL;
    return pv_terminal_is_foreground(stderr) && takes_output_now();
}

void pv_progress_draw(struct pv_progress *progress, struct pv_text *line)
{
    pv_text_cut(line, pv_terminal_columns(stderr) - 1); /* a wrapped line cannot be redrawn */
    fprintf(stderr, "\r%s" ERASE_REST_OF_LINE, pv_text_string(line));
    progress->is_drawn = true;
}

void pv_progress_update(struct pv_progress *progress, const struct pv_run *run)
{
    if (!pv_progress_is_due(progress, run->duration))
        return;
    PV_AUTO(pv_text) line = {0};
    describe(progress, run, &line);
    pv_progress_draw(progress, &line);
}

void pv_progress_release(struct pv_progress *progress)
{
    if (progress->is_drawn && pv_terminal_is_foreground(stderr))
        fputs("\r" ERASE_REST_OF_LINE, stderr);
    *progress = (struct pv_progress){0};
}
