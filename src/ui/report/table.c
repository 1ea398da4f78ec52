#include "ui/report/table.h"

#include "profile/model/values.h"
#include <math.h>
#include <string.h>

enum {
    PERCENT_WIDTH = 6,
    BAR_WIDTH = 10,
    COLUMNS_FOR_COUNTS = 70,
    COLUMNS_FOR_BARS = 90,
    AMOUNT_WIDTH = sizeof("1023.9 MiB") - 1,
    LONGEST_HEADING = 16,
    LEAST_PLACE = 12, /* columns in which the end of a path still tells something */
};

/* As near to the flame graph's colours as a terminal's own are. */
static const char *const origin_colours[PV_ORIGIN_COUNT] = {
    [PV_ORIGIN_PROGRAM] = "1;33",        [PV_ORIGIN_PACKAGE] = "32",
    [PV_ORIGIN_STANDARD_LIBRARY] = "36", [PV_ORIGIN_NATIVE] = "35",
    [PV_ORIGIN_KERNEL] = "31",           [PV_ORIGIN_MARKER] = PV_SGR_PLAIN,
    [PV_ORIGIN_GROUP] = PV_SGR_STRONG,
};

/* A value's name is anyone's text, whose width is known only if it is plain ASCII. */
static const char *count_heading(const struct pv_profile *profile)
{
    const char *name = pv_values_type(profile, profile->shown_value).name;
    size_t length = 0;
    while (name[length] > ' ' && name[length] <= '~')
        length++;
    return length && !name[length] && length <= LONGEST_HEADING ? name : "value";
}

static void format_count(const struct pv_profile *profile, uint64_t count, struct pv_text *text)
{
    pv_values_format(pv_values_type(profile, profile->shown_value).unit, (double)count, text);
}

static void choose_columns(struct pv_report_table *table)
{
    const struct pv_row_printer *rows = &table->rows;
    const struct pv_profile *profile = table->profile;
    PV_AUTO(pv_text) whole = {0};
    format_count(profile, pv_values_sum(profile, profile->shown_value), &whole);
    size_t width = PV_MAX(pv_text_length(&whole), strlen(count_heading(profile)));
    /* With a unit, a part can be longer than the whole. */
    if (profile->shown_value != PV_VALUE_SAMPLES)
        width = PV_MAX(width, AMOUNT_WIDTH);
    table->count_width = rows->columns >= COLUMNS_FOR_COUNTS ? 1 + (int)width : 0;
    table->bar_width = rows->can_draw && rows->columns >= COLUMNS_FOR_BARS ? BAR_WIDTH : 0;
}

void pv_report_table_heading(struct pv_report_table *table, const char *title)
{
    choose_columns(table);
    const char *const names[] = {"own", "total"};
    for (size_t i = 0; i < PV_COUNT(names); i++)
        pv_row_printer_printf(&table->rows, PV_SGR_STRONG, "%*s%*s  ", PERCENT_WIDTH, names[i],
                              table->count_width,
                              table->count_width ? count_heading(table->profile) : "");
    pv_row_printer_printf(&table->rows, PV_SGR_STRONG, "%*s%s",
                          table->bar_width + !!table->bar_width, "", title);
    pv_row_printer_end_row(&table->rows);
}

static double fraction_of(const struct pv_report_table *table, uint64_t count)
{
    return (double)count / (double)pv_values_sum(table->profile, table->profile->shown_value);
}

static void put_figure(struct pv_report_table *table, uint64_t count)
{
    struct pv_row_printer *rows = &table->rows;
    /* A program that reads the rows needs every column. */
    if (count == 0 && rows->is_terminal) {
        pv_row_printer_printf(rows, PV_SGR_PLAIN, "%*s  ", PERCENT_WIDTH + table->count_width, "");
        return;
    }
    pv_row_printer_printf(rows, PV_SGR_PLAIN, "%*.1f%%", PERCENT_WIDTH - 1,
                          100 * fraction_of(table, count));
    PV_AUTO(pv_text) amount = {0};
    format_count(table->profile, count, &amount);
    if (table->count_width)
        pv_row_printer_printf(rows, PV_SGR_FAINT, "%*s", table->count_width,
                              pv_text_string(&amount));
    pv_row_printer_printf(rows, PV_SGR_PLAIN, "  ");
}

/* Own samples are solid, in eighths of a column, and the rest of the total is shaded. */
static void put_bar(struct pv_report_table *table, struct pv_share share, const char *sgr)
{
    static const char *const eighths[] = {" ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    long own = lround(fraction_of(table, share.own) * table->bar_width * 8);
    long total = lround(fraction_of(table, share.total) * table->bar_width);
    for (long column = 0; column < table->bar_width; column++, own -= 8) {
        if (own > 0)
            pv_row_printer_printf(&table->rows, sgr, "%s", eighths[PV_MIN(own, 8)]);
        else
            pv_row_printer_printf(&table->rows, PV_SGR_FAINT, "%s", column < total ? "░" : " ");
    }
    pv_row_printer_printf(&table->rows, PV_SGR_PLAIN, " ");
}

void pv_report_table_figures(struct pv_report_table *table, struct pv_share share,
                             enum pv_origin origin)
{
    if (share.total) {
        put_figure(table, share.own);
        put_figure(table, share.total);
    } else {
        int width = 2 * (PERCENT_WIDTH + table->count_width + 2);
        pv_row_printer_printf(&table->rows, PV_SGR_PLAIN, "%*s", width, "");
    }
    if (table->bar_width)
        put_bar(table, share, origin_colours[origin]);
}

void pv_report_table_caption(struct pv_report_table *table, const struct pv_caption *caption)
{
    struct pv_row_printer *rows = &table->rows;
    pv_row_printer_printf(rows, origin_colours[caption->origin], "%.*s", (int)caption->name_size,
                          caption->text);
    const char *place = caption->text + caption->name_size;
    size_t room = pv_row_printer_room(rows);
    if (room >= LEAST_PLACE && pv_row_printer_tail(place, room) != place)
        pv_row_printer_printf(rows, PV_SGR_FAINT, " (%s%s", pv_row_printer_ellipsis(rows),
                              pv_row_printer_tail(place, room - strlen(" (~")));
    else
        pv_row_printer_printf(rows, PV_SGR_FAINT, "%s", place);
    pv_row_printer_end_row(rows);
}

void pv_report_table_footing(struct pv_report_table *table, size_t count, const char *what)
{
    if (count <= table->limit)
        return;
    pv_row_printer_end_row(&table->rows);
    pv_row_printer_say(&table->rows, PV_SGR_FAINT, "These are %zu of %zu %s; --limit shows more.",
                       table->limit, count, what);
}

void pv_report_table_release(struct pv_report_table *table)
{
    pv_row_printer_release(&table->rows);
}
