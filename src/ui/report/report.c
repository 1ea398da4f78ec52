#include "ui/report/report.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "profile/model/run.h"
#include "profile/model/values.h"
#include "ui/breakdown.h"
#include "ui/report/table.h"

enum {
    TOP_STACKS = 5
};

const char *const pv_report_kind_names[PV_REPORT_KIND_COUNT] = {
    [PV_REPORT_FLAT] = "flat",
    [PV_REPORT_TREE] = "tree",
    [PV_REPORT_CALLERS] = "callers",
    [PV_REPORT_LINES] = "lines",
};

static const struct {
    void (*print)(struct pv_report_table *table);
    size_t usual_limit;
} views[PV_REPORT_KIND_COUNT] = {
    [PV_REPORT_FLAT] = {pv_report_flat, 30},
    [PV_REPORT_TREE] = {pv_report_tree, 100},
    [PV_REPORT_CALLERS] = {pv_report_callers, 10},
    [PV_REPORT_LINES] = {pv_report_lines, 5},
};

static void describe_origin(const struct pv_profile *profile, struct pv_text *text)
{
    const struct pv_run *run = &profile->run;
    if (run->engine)
        pv_text_printf(text, ", %s engine", pv_profile_string(profile, run->engine));
    if (run->service)
        pv_text_printf(text, ", of %s", pv_profile_string(profile, run->service));
    if (run->host)
        pv_text_printf(text, ", on %s", pv_profile_string(profile, run->host));
    struct tm parts;
    char date[sizeof("2000-01-01 00:00 UTC")];
    if (run->started && gmtime_r(&(time_t){run->started / PV_SECOND}, &parts) &&
        strftime(date, sizeof(date), "%F %R UTC", &parts))
        pv_text_printf(text, ", %s", date);
}

/* Says which value the figures are, and which others there are to choose. */
static void print_values(struct pv_row_printer *rows, const struct pv_profile *profile)
{
    PV_AUTO(pv_text) shown = {0}, others = {0};
    for (pv_value_id id = PV_VALUE_TIME; id < pv_values_end(profile); id++) {
        if (id == profile->shown_value) {
            pv_values_describe(profile, id, &shown);
        } else if (id != PV_VALUE_TIME) {
            pv_text_add(&others, pv_text_length(&others) ? ", " : "");
            pv_values_describe(profile, id, &others);
        }
    }
    if (pv_text_length(&shown))
        pv_row_printer_say(rows, PV_SGR_STRONG, "Showing %s in all.", pv_text_string(&shown));
    if (pv_text_length(&others))
        pv_row_printer_say(rows, PV_SGR_PLAIN, "--value can show %s.", pv_text_string(&others));
}

static void print_run(struct pv_row_printer *rows, const struct pv_profile *profile)
{
    const struct pv_run *run = &profile->run;
    if (run->command) {
        pv_row_printer_printf(rows, PV_SGR_STRONG, "%s", pv_profile_string(profile, run->command));
        pv_row_printer_end_row(rows);
    }
    PV_AUTO(pv_text) facts = {0}, losses = {0};
    pv_run_describe(run, ", ", &facts);
    describe_origin(profile, &facts);
    pv_row_printer_say(rows, PV_SGR_PLAIN, "%s", pv_text_string(&facts));
    pv_run_describe_losses(run, &losses);
    if (pv_text_length(&losses))
        pv_row_printer_say(rows, PV_SGR_WARNING, "Lost: %s.", pv_text_string(&losses));
}

/* Its lists are indented. They are cut as rows are, and its sentences are not. */
static void print_breakdown(struct pv_row_printer *rows, const struct pv_profile *profile,
                            const struct pv_view *view)
{
    PV_AUTO(pv_text) text = {0};
    FILE *memory = pv_text_stream_open(&text);
    pv_breakdown_print(memory, profile, view, TOP_STACKS);
    fclose(memory);
    PV_AUTO_FREE char *lines = pv_strdup(pv_text_string(&text));
    for (char *rest = lines; rest && *rest;) {
        const char *line = strsep(&rest, "\n");
        if (*line == ' ') {
            pv_row_printer_printf(rows, PV_SGR_PLAIN, "%s", line);
            pv_row_printer_end_row(rows);
        } else {
            pv_row_printer_say(rows, PV_SGR_PLAIN, "%s", line);
        }
    }
}

void pv_report_print(FILE *out, const struct pv_profile *profile, const struct pv_view *view,
                     const struct pv_report_options *options)
{
    PV_AUTO(pv_report_table) table = {
        .profile = profile,
        .view = *view,
        .options = options,
        .limit = options->limit ?: views[options->kind].usual_limit,
    };
    if (view->lines == PV_LINES_EXACT && !options->by_line)
        table.view.lines = PV_LINES_FUNCTION;
    pv_row_printer_init(&table.rows, out);
    print_run(&table.rows, profile);
    print_values(&table.rows, profile);
    if (pv_values_sum(profile, profile->shown_value) == 0)
        return;
    pv_row_printer_end_row(&table.rows);
    if (profile->shown_value < PV_FIRST_STORED_VALUE)
        print_breakdown(&table.rows, profile, view);
    views[options->kind].print(&table);
}
