#include "ui/report/report.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "profile/model/heap.h"
#include "profile/model/run.h"
#include "profile/model/values.h"
#include "profile/view/clock_words.h"
#include "profile/view/notes.h"
#include "profile/view/slice.h"
#include "ui/breakdown.h"
#include "ui/hottest.h"
#include "ui/memory.h"
#include "ui/report/table.h"

enum {
    TOP_LINES = 5,
    TOP_STACKS = 5,
    EPISODE_HEADINGS = 10,
};

const char *const pv_report_kind_names[PV_REPORT_KIND_COUNT] = {
    [PV_REPORT_FLAT] = "flat",   [PV_REPORT_TREE] = "tree",     [PV_REPORT_CALLERS] = "callers",
    [PV_REPORT_LINES] = "lines", [PV_REPORT_WAITS] = "waits",   [PV_REPORT_REQUESTS] = "requests",
    [PV_REPORT_SLOW] = "slow",   [PV_REPORT_STALLS] = "stalls",
};

static const struct {
    void (*print)(struct pv_report_table *table);
    size_t usual_limit;
} views[PV_REPORT_REQUESTS] = {
    [PV_REPORT_FLAT] = {pv_report_flat, 30},       [PV_REPORT_TREE] = {pv_report_tree, 100},
    [PV_REPORT_CALLERS] = {pv_report_callers, 10}, [PV_REPORT_LINES] = {pv_report_lines, 5},
    [PV_REPORT_WAITS] = {pv_report_waits, 15},
};

static const struct {
    const char *heading;
    size_t limit_divisor; /* of the view's usual limit */
} sections[PV_HOT_PART_COUNT] = {
    [PV_HOT_THREADS] = {NULL, 1},
    [PV_HOT_TASKS] = {"Suspended tasks:", 1},
    [PV_HOT_IDLE] = {"Idle threads:", 5},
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
    if (run->started && !profile->coverage.intervals.count &&
        gmtime_r(&(time_t){run->started / PV_SECOND}, &parts) &&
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
    PV_AUTO(pv_text) facts = {0}, coverage = {0}, losses = {0}, joined = {0};
    if (pv_heap_is_shown(profile))
        pv_text_add(&facts, PV_HEAP_CAPTION);
    else
        pv_run_describe(run, ", ", &facts);
    describe_origin(profile, &facts);
    pv_row_printer_say(rows, PV_SGR_PLAIN, "%s", pv_text_string(&facts));
    if (profile->coverage.intervals.count) {
        pv_clock_words_coverage(&profile->coverage, &coverage);
        pv_row_printer_say(rows, profile->coverage.unread ? PV_SGR_WARNING : PV_SGR_PLAIN, "%s",
                           pv_text_string(&coverage));
    }
    pv_run_describe_losses(run, &losses);
    if (pv_text_length(&losses))
        pv_row_printer_say(rows, PV_SGR_WARNING, "Lost: %s.", pv_text_string(&losses));
    pv_notes_joined(profile, &joined);
    if (pv_text_length(&joined))
        pv_row_printer_say(rows, PV_SGR_PLAIN, "%s", pv_text_string(&joined));
}

/* For where the breakdown of time is left out. */
static void print_memory(FILE *out, const struct pv_profile *profile, const struct pv_view *view)
{
    PV_AUTO(pv_captions) captions = {0};
    pv_captions_init(&captions, profile, view, PV_ESCAPE_TERMINAL);
    if (profile->memory.count)
        pv_memory_print(out, &captions, TOP_STACKS);
}

/* Its lists are indented. They are cut as rows are, and its sentences are not. */
static void print_headline(struct pv_row_printer *rows, const struct pv_hot_lines *hot,
                           const struct pv_view *view)
{
    PV_AUTO(pv_text) text = {0};
    FILE *memory = pv_text_stream_open(&text);
    pv_hottest_print(memory, hot, view, TOP_LINES);
    if (hot->blame.profile->shown_value < PV_FIRST_STORED_VALUE)
        pv_breakdown_print(memory, hot, view, TOP_STACKS);
    else
        print_memory(memory, hot->blame.profile, view);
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

static void print_view(struct pv_report_table *table, enum pv_hot_part part)
{
    if (!table->hot->parts[part].whole)
        return;
    if (sections[part].heading) {
        pv_row_printer_end_row(&table->rows);
        pv_row_printer_say(&table->rows, PV_SGR_STRONG, "%s", sections[part].heading);
    }
    PV_AUTO(pv_slice) slice = {0};
    pv_slice_init(&slice, table->hot, part);
    table->limit = table->options->limit
                       ?: views[table->options->kind].usual_limit / sections[part].limit_divisor;
    table->profile = &slice.profile;
    table->part = part;
    views[table->options->kind].print(table);
    table->profile = NULL;
}

void pv_report_print(FILE *out, const struct pv_profile *profile, const struct pv_view *view,
                     const struct pv_report_options *options)
{
    PV_AUTO(pv_hot_lines) hot = {0};
    PV_AUTO(pv_report_table) table = {
        .hot = &hot,
        .view = *view,
        .options = options,
    };
    if (view->lines == PV_LINES_EXACT && !options->by_line)
        table.view.lines = PV_LINES_FUNCTION;
    pv_row_printer_init(&table.rows, out);
    print_run(&table.rows, profile);
    if (pv_report_shows_episodes(options->kind)) {
        table.profile = profile;
        table.limit = options->limit ?: EPISODE_HEADINGS;
        pv_report_episodes(&table, (enum pv_episode_kind)(options->kind - PV_REPORT_REQUESTS));
        return;
    }
    print_values(&table.rows, profile);
    if (pv_values_sum(profile, profile->shown_value) == 0 && !profile->memory.count)
        return;
    pv_row_printer_end_row(&table.rows);
    if (profile->coverage.intervals.count)
        pv_report_applications(&table.rows, profile);
    pv_hot_lines_init(&hot, profile);
    print_headline(&table.rows, &hot, view);
    print_view(&table, PV_HOT_THREADS);
    print_view(&table, PV_HOT_TASKS);
    print_view(&table, PV_HOT_IDLE);
}
