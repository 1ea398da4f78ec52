/* The views of requests, slow calls and stalls. */
#include "profile/view/episode_listing.h"
#include "ui/report/table.h"

enum {
    USUAL_EPISODES = 5, /* under a heading */
    LEAD_WIDTH = sizeof("  at least 100 ms") - 1,
    TIME_WIDTH = sizeof("100 ms") - 1,
};

static void print_row(struct pv_row_printer *rows, const struct pv_listing_row *row)
{
    const char *lead = pv_text_string(&row->lead), *text = pv_text_string(&row->text);
    switch (row->role) {
    case PV_LISTING_NOTE:
        pv_row_printer_say(rows, PV_SGR_PLAIN, "%s", text);
        break;
    case PV_LISTING_HEADING:
        pv_row_printer_end_row(rows);
        pv_row_printer_say(rows, PV_SGR_STRONG, "%s: %s", lead, text);
        break;
    case PV_LISTING_DETAIL:
        pv_row_printer_say(rows, PV_SGR_PLAIN, "%*s    %*s%s%s", LEAD_WIDTH, "",
                           *lead ? TIME_WIDTH : 0, lead, *lead ? "  " : "", text);
        break;
    case PV_LISTING_CAPTION:
        pv_row_printer_say(rows, PV_SGR_FAINT, "  %s", text);
        break;
    case PV_LISTING_MORE:
        pv_row_printer_say(rows, PV_SGR_FAINT, "%*s  %s; --limit all shows them.", LEAD_WIDTH, "",
                           text);
        break;
    default:
        pv_row_printer_say(rows, PV_SGR_PLAIN, "%*s  %s", LEAD_WIDTH, lead, text);
        break;
    }
}

void pv_report_episodes(struct pv_report_table *table, enum pv_episode_kind kind)
{
    PV_AUTO(pv_episode_listing) listing = {
        table->profile, &table->view, table->limit,
        .most_under_heading = table->options->limit ? table->limit : USUAL_EPISODES};
    pv_episode_listing_fill(&listing, kind);
    PV_EACH (row, &listing.rows)
        print_row(&table->rows, row);
}
