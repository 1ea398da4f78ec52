#include "ui/diff_table.h"

#include <math.h>
#include <string.h>

#include "profile/analysis/hot_changes.h"
#include "profile/model/heap.h"
#include "profile/model/run.h"
#include "profile/model/values.h"
#include "ui/terminal/terminal.h"

#define ROW_FORMAT "%10s %10s %13s %12s %c %s%s"

/* Less would be shown as 1. */
#define LEAST_STRETCH 0.005

enum {
    MOST_LINES = 5,
    LONGEST_SOURCE = 60, /* bytes */
};

static const char *const scope_names[PV_SCOPE_COUNT] = {"own", "total"};

/* Yellow and blue, which can be told apart with any common kind of colour blindness. */
static const char *colour_of(const struct pv_change *change)
{
    return !pv_change_is_sure(change) ? "\x1b[2m"
           : change->difference > 0   ? "\x1b[33m"
                                      : "\x1b[94m";
}

static void print_side(FILE *out, char letter, const struct pv_comparison_side *side, bool is_heap)
{
    PV_AUTO(pv_text) line = {0};
    pv_text_add_escaped(&line, side->name, PV_ESCAPE_TERMINAL);
    pv_text_add(&line, ": ");
    if (is_heap)
        pv_text_add(&line, PV_HEAP_CAPTION);
    else
        pv_run_describe(&side->run, ", ", &line);
    PV_AUTO(pv_text) losses = {0};
    pv_run_describe_losses(&side->run, &losses);
    fprintf(out, "%c  %s%s%s\n", letter, pv_text_string(&line),
            pv_text_length(&losses) ? "; lost: " : "", pv_text_string(&losses));
}

static void print_whole(FILE *out, const struct pv_comparison *comparison,
                        const struct pv_change *whole)
{
    if (whole->values[PV_BEFORE] == 0)
        return;
    PV_AUTO(pv_text) line = {0};
    bool has_noise = pv_comparison_has_noise(comparison);
    const char *name = !has_noise
                           ? pv_values_type(&comparison->both, comparison->both.shown_value).name
                       : comparison->sides[PV_BEFORE].run.rate ? "Sampled time"
                                                               : "Samples";
    pv_text_add_escaped(&line, name, PV_ESCAPE_TERMINAL);
    pv_text_add(&line, ": ");
    pv_comparison_describe(comparison, PV_MEASURE_TIME, whole->values[PV_BEFORE], PV_FIGURE_VALUE,
                           &line);
    pv_text_add(&line, " to ");
    pv_comparison_describe(comparison, PV_MEASURE_TIME, whole->values[PV_AFTER], PV_FIGURE_VALUE,
                           &line);
    fprintf(out, "%s, %+.1f%%%s.\n", pv_text_string(&line), whole->difference,
            pv_change_is_sure(whole) || !has_noise ? "" : ", within noise");
    if (comparison->measure == PV_MEASURE_SHARE && pv_change_is_sure(whole))
        fprintf(out, "Shares do not show that. %s, use --by %s.\n",
                comparison->stretch > 0 ? "To see where" : "If both runs did the same work",
                has_noise ? "time" : "amount");
}

static void print_row(FILE *out, const struct pv_comparison *comparison,
                      const struct pv_function_change *function, const char *source)
{
    const struct pv_change *change = &function->change;
    const double figures[] = {change->values[PV_BEFORE], change->values[PV_AFTER],
                              change->difference, change->noise};
    static const enum pv_compared_figure kinds[] = {PV_FIGURE_VALUE, PV_FIGURE_VALUE,
                                                    PV_FIGURE_DIFFERENCE, PV_FIGURE_NOISE};
    struct pv_text cells[PV_COUNT(figures)] = {0};
    for (size_t i = 0; i < PV_COUNT(figures) - !pv_comparison_has_noise(comparison); i++)
        pv_comparison_describe(comparison, comparison->measure, figures[i], kinds[i], &cells[i]);
    bool has_colour = pv_terminal_has_colour(out);
    fprintf(out, "%s" ROW_FORMAT "%s%s%s\n", has_colour ? colour_of(change) : "",
            pv_text_string(&cells[0]), pv_text_string(&cells[1]), pv_text_string(&cells[2]),
            pv_text_string(&cells[3]), pv_change_is_sure(change) ? ' ' : '~', function->text,
            function->is_new    ? "  [new]"
            : function->is_gone ? "  [gone]"
                                : "",
            *source ? "  " : "", source, has_colour ? "\x1b[m" : "");
    for (size_t i = 0; i < PV_COUNT(cells); i++)
        pv_text_release(&cells[i]);
}

static void print_heading(FILE *out, const struct pv_comparison *comparison, const char *subject)
{
    fprintf(out, "\n" ROW_FORMAT " %s\n", "A", "B", "change",
            pv_comparison_has_noise(comparison) ? "noise" : "", ' ', subject, "",
            pv_comparison_measure_name(comparison));
}

static void add_source(const char *source, struct pv_text *text)
{
    pv_text_add_escaped(text, source, PV_ESCAPE_TERMINAL);
    size_t end = LONGEST_SOURCE;
    if (pv_text_length(text) <= end + strlen("..."))
        return;
    while (end && (pv_text_string(text)[end] & 0xc0) == 0x80)
        end--;
    pv_text_cut(text, end);
    pv_text_add(text, "...");
}

/* Returns whether they were left out for want of source. */
static bool print_lines(FILE *out, const struct pv_comparison *comparison, size_t rows)
{
    PV_AUTO(pv_hot_changes) lines = {0};
    pv_hot_changes_init(&lines, comparison);
    if (lines.ranked.count)
        print_heading(out, comparison, "hottest lines, by");
    for (size_t i = 0; i < PV_MIN(lines.ranked.count, rows); i++) {
        PV_AUTO(pv_text) source = {0};
        add_source(lines.ranked.items[i].source, &source);
        print_row(out, comparison, &lines.ranked.items[i].function, pv_text_string(&source));
    }
    return lines.lacks_source;
}

static void print_noise_note(FILE *out, const struct pv_comparison *comparison)
{
    if (pv_comparison_has_noise(comparison))
        fputs("\n~ marks a change that sampling noise could explain.\n", out);
    else
        fprintf(out, "\nThe noise of this value is not known, as %s, so every change counts.\n",
                comparison->sides[PV_BEFORE].run.is_uncounted ||
                        comparison->sides[PV_AFTER].run.is_uncounted
                    ? "the files hold weights and not the number of samples"
                    : "a sum does not tell how many samples it rests on");
}

static void print_scope(FILE *out, const struct pv_comparison *comparison,
                        const struct pv_changes *changes, enum pv_change_scope scope, size_t rows)
{
    print_heading(out, comparison, scope_names[scope]);
    size_t count = 0, sure_but_left_out = 0;
    PV_EACH (function, &changes->ranked) {
        if (function->scope == scope && count++ < rows)
            print_row(out, comparison, function, "");
        else if (function->scope == scope)
            sure_but_left_out += pv_change_is_sure(&function->change);
    }
    bool is_heap = pv_heap_is_shown(&comparison->both);
    if (count == 0)
        fprintf(out, "  No %s has changed.\n", is_heap ? "holder" : "function");
    if (count > rows && is_heap)
        fprintf(out, "  %zu smaller changes are left out.\n", count - rows);
    else if (count > rows)
        fprintf(out, "  %zu smaller changes are left out, %zu of them beyond noise.\n",
                count - rows, sure_but_left_out);
}

void pv_diff_table_print(FILE *out, const struct pv_comparison *comparison,
                         const struct pv_changes *changes, size_t rows)
{
    bool is_heap = pv_heap_is_shown(&comparison->both);
    print_side(out, 'A', &comparison->sides[PV_BEFORE], is_heap);
    print_side(out, 'B', &comparison->sides[PV_AFTER], is_heap);
    if (comparison->stretch > 0 && fabs(comparison->stretch - 1) >= LEAST_STRETCH)
        fprintf(out, "B's times are multiplied by %.3g, as if it were as long as A.\n",
                comparison->stretch);
    PV_AUTO(pv_text) idle = {0};
    pv_comparison_describe_idle(comparison, &idle);
    if (pv_text_length(&idle))
        fprintf(out, "%s\n", pv_text_string(&idle));
    print_whole(out, comparison, &changes->whole);
    bool lacks_source = !is_heap && print_lines(out, comparison, PV_MIN(rows, MOST_LINES));
    for (int scope = 0; scope < PV_SCOPE_COUNT; scope++)
        print_scope(out, comparison, changes, scope, rows);
    if (!is_heap)
        print_noise_note(out, comparison);
    if (lacks_source && comparison->captions.view.lines != PV_LINES_EXACT)
        fputs("Lines cannot be matched without both sides' source; --lines compares them by "
              "number.\n",
              out);
}

static void print_rise(FILE *out, const struct pv_change *change, const char *scope,
                       const char *text)
{
    fprintf(out, "  %+7.1f", change->difference);
    if (change->noise > 0)
        fprintf(out, ", noise %4.1f", change->noise);
    fprintf(out, "  %-5s  %s\n", scope, text);
}

static void print_rises(FILE *out, const struct pv_changes *changes, size_t rows, double limit,
                        enum pv_limit_result result)
{
    if (pv_changes_check_whole(changes, limit) == result)
        print_rise(out, &changes->whole, "total", "the whole program");
    size_t counts[PV_SCOPE_COUNT] = {0};
    PV_EACH (function, &changes->ranked)
        if (pv_changes_check_function(function, limit) == result &&
            counts[function->scope]++ < rows)
            print_rise(out, &function->change, scope_names[function->scope], function->text);
}

void pv_diff_table_print_verdict(FILE *out, const struct pv_comparison *comparison,
                                 const struct pv_changes *changes, size_t rows, double limit)
{
    const char *unit = changes->measure == PV_MEASURE_SHARE  ? " points"
                       : pv_comparison_has_noise(comparison) ? "% of A's time"
                                                             : "% of A's amount";
    enum pv_limit_result result = pv_changes_check(changes, limit);
    if (result == PV_LIMIT_ABOVE)
        fprintf(out, "\nFailed: these rose by more than %g%s%s:\n", limit, unit,
                pv_comparison_has_noise(comparison) ? ", beyond noise" : "");
    else if (result == PV_LIMIT_UNSURE)
        fprintf(out,
                "\nPassed: these rose by more than %g%s, but noise could explain the excess:\n",
                limit, unit);
    else
        fprintf(out, "\nPassed: nothing rose by more than %g%s.\n", limit, unit);
    if (result != PV_LIMIT_WITHIN)
        print_rises(out, changes, rows, limit, result);
    if (!pv_comparison_has_noise(comparison) && !pv_heap_is_shown(&comparison->both))
        fputs("This was judged without a noise figure, so chance may have decided it.\n", out);
    if (changes->measure != comparison->measure)
        fprintf(out,
                "The limit is on shares, which rise when something else falls. For a limit on the "
                "%s, add --by %s.\n",
                pv_comparison_measure_name(comparison), pv_comparison_measure_name(comparison));
    if (result != PV_LIMIT_ABOVE && changes->widest_noise > limit)
        fprintf(out,
                "The noise is up to %.1f%s. Four times the samples would halve it: raise --rate "
                "when recording.\n",
                changes->widest_noise, unit);
}
