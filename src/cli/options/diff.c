/* The options of `diff` alone. */
#include <math.h>
#include <strings.h>

#include "cli/options/operands.h"
#include "cli/options/options.h"

static struct pv_error *parse_output(struct pv_settings *settings, const char *value)
{
    const struct pv_format *format = pv_format_for_path(value);
    if (!*value || (format && format != pv_format_named("flamegraph")))
        return pv_error_new(PV_USAGE, "expected a name for an SVG file");
    settings->record.output = value;
    return NULL;
}

static struct pv_error *parse_measure(struct pv_settings *settings, const char *value)
{
    /* The name that suits a value other than time. */
    if (strcasecmp(value, "amount") == 0)
        value = pv_measure_names[PV_MEASURE_TIME];
    size_t measure;
    PV_TRY(pv_operand_choice(value, pv_measure_names, PV_MEASURE_COUNT, &measure));
    settings->diff.measure = (enum pv_measure)measure;
    settings->diff.has_measure = true;
    return NULL;
}

static struct pv_error *parse_limit(struct pv_settings *settings, const char *value)
{
    char *end;
    double limit = strtod(value, &end);
    if (end == value || end[*end == '%'] || !isfinite(limit) || limit < 0)
        return pv_error_new(PV_USAGE, "expected a percentage of 0 or more, such as 5");
    settings->diff.limit = limit;
    settings->diff.has_limit = true;
    return NULL;
}

static struct pv_error *parse_rows(struct pv_settings *settings, const char *value)
{
    return pv_operand_count(value, UINT32_MAX, &settings->diff.rows);
}

// clang-format off
const struct pv_option pv_diff_options[] = {
    {"output", 'o', PV_FOR_DIFF, "FILE",
     "where to write the graph; '-' is standard output (default: diff-TIME.svg)", .parse = parse_output},
    {"by", 0, PV_FOR_DIFF, "MEASURE",
     "share: of each profile's samples; time or amount: the default if both programs ran to their end", .parse = parse_measure},
    {"fail-above", 0, PV_FOR_DIFF, "PERCENT",
     "exit with 3 if a function rose by more than this, beyond noise; by share unless --by is given", .parse = parse_limit},
    {"lines", 0, PV_FOR_DIFF, NULL, "compare lines rather than functions", PV_FLAG(diff.by_line)},
    {"limit", 0, PV_FOR_DIFF, "ROWS", "the length of each table (default: 10)", .parse = parse_rows},
    {0},
};
// clang-format on
