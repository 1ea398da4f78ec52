/* The options of `report`, whose --limit `heap` has too. */
#include <strings.h>

#include "cli/options/operands.h"
#include "cli/options/options.h"

static struct pv_error *parse_view(struct pv_settings *settings, const char *value)
{
    size_t kind;
    PV_TRY(pv_operand_choice(value, pv_report_kind_names, PV_REPORT_KIND_COUNT, &kind));
    settings->report.kind = (enum pv_report_kind)kind;
    return NULL;
}

static struct pv_error *parse_sort(struct pv_settings *settings, const char *value)
{
    static const char *const names[] = {[false] = "own", [true] = "total"};
    size_t choice;
    PV_TRY(pv_operand_choice(value, names, PV_COUNT(names), &choice));
    settings->report.by_total = choice;
    return NULL;
}

static struct pv_error *parse_limit(struct pv_settings *settings, const char *value)
{
    settings->report.limit = UINT32_MAX;
    if (strcasecmp(value, "all") == 0)
        return NULL;
    struct pv_error *error = pv_operand_count(value, UINT32_MAX, &settings->report.limit);
    return error ? pv_error_remedy(error, "'--limit all' shows every row") : NULL;
}

// clang-format off
const struct pv_option pv_report_options[] = {
    {"view", 0, PV_FOR_REPORT, "VIEW", "flat (default), tree, callers, lines, waits, requests, slow or stalls", .parse = parse_view},
    {"sort", 0, PV_FOR_REPORT, "SAMPLES", "rank functions by own (default) or total", .parse = parse_sort},
    {"limit", 0, PV_FOR_REPORT, "COUNT", "how many functions or calls to show, or all", .parse = parse_limit},
    {"limit", 0, PV_FOR_HEAP, "COUNT", "how many types and holders to print, or all", .parse = parse_limit},
    {"lines", 0, PV_FOR_REPORT, NULL, "give each line of a function its own row", PV_FLAG(report.by_line)},
    {"function", 'F', PV_FOR_REPORT, NULL, NULL, PV_FLAG(function)},
    {0},
};
// clang-format on
