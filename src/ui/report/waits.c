/* The waiting lines, each followed by who ended its waits. */
#include <inttypes.h>

#include "profile/model/run.h"
#include "profile/view/notes.h"
#include "profile/view/wait_notes.h"
#include "ui/report/table.h"

enum {
    USUAL_ENDERS = 4
};

/* In percent. Less would be shown as 0. */
#define LEAST_SHARE 0.5

static void add_time(const struct pv_run *run, uint64_t ticks, struct pv_text *text)
{
    double rate = pv_run_effective_rate(run);
    if (rate <= 0)
        pv_text_printf(text, "%" PRIu64 " sample%s", ticks, ticks == 1 ? "" : "s");
    else if ((double)ticks >= rate)
        pv_text_printf(text, "%.1f s", (double)ticks / rate);
    else
        pv_text_printf(text, "%.3g ms", 1000 * (double)ticks / rate);
}

static void add_subject(const struct pv_report_table *table, const struct pv_waits *waits,
                        const struct pv_waiting_line *line, struct pv_text *text)
{
    pv_notes_line(waits->profile, &table->view, line->frame, text);
    pv_text_add(text, " waited ");
    add_time(&waits->profile->run, line->ticks, text);
    if (line->waits)
        pv_text_printf(text, " in %s%" PRIu64 " wait%s",
                       line->ticks / line->waits < PV_WAIT_NOTES_EXACT_TICKS ? "about " : "",
                       line->waits, line->waits == 1 ? "" : "s");
    else
        pv_text_printf(text, " %s", pv_wait_notes_cause(line));
}

static void print_line(struct pv_report_table *table, const struct pv_waits *waits,
                       const struct pv_waiting_line *line)
{
    PV_AUTO(pv_text) text = {0};
    add_subject(table, waits, line, &text);
    size_t most = table->options->limit ? table->limit : USUAL_ENDERS;
    for (size_t i = 0; i < PV_MIN(line->ender_count, most); i++) {
        const struct pv_ender *ender =
            &waits->enders.items[waits->ranked_enders.items[line->first_ender + i]];
        double share = 100 * (double)ender->ticks / (double)line->ticks;
        if (i && share <= LEAST_SHARE)
            continue;
        PV_AUTO(pv_text) words = {0};
        pv_wait_notes_ender(waits, &table->view, ender, &words);
        if (pv_text_length(&words))
            pv_text_printf(&text, "%s%s", i ? "    " : ", ", pv_text_string(&words));
        if (share < 100 - LEAST_SHARE)
            pv_text_printf(&text, " (%.0f%%)", share);
        pv_row_printer_say(&table->rows, PV_SGR_PLAIN, "%s", pv_text_string(&text));
        pv_text_cut(&text, 0);
    }
}

void pv_report_waits(struct pv_report_table *table)
{
    PV_AUTO(pv_waits) waits = {0};
    pv_waits_init(&waits, table->hot);
    PV_AUTO(pv_text) missing = {0};
    pv_wait_notes_missing(&waits, &missing);
    if (table->part == PV_HOT_THREADS && pv_text_length(&missing))
        pv_row_printer_say(&table->rows, PV_SGR_WARNING, "%s", pv_text_string(&missing));
    size_t count = 0;
    PV_EACH (index, &waits.ranked_lines)
        if (waits.lines.items[*index].part == table->part && count++ < table->limit)
            print_line(table, &waits, &waits.lines.items[*index]);
    pv_report_table_footing(table, count, "waiting lines");
}
