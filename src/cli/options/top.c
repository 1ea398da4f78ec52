/* The options of `top` alone. */
#include "base/clock.h"
#include "cli/options/operands.h"
#include "cli/options/options.h"

/* Any shorter, and refreshing would take the place of sampling. */
#define SHORTEST_DELAY (10 * PV_MILLISECOND)

static struct pv_error *parse_delay(struct pv_settings *settings, const char *value)
{
    PV_TRY(pv_operand_seconds(value, &settings->top.delay));
    settings->top.delay = PV_MAX(settings->top.delay, SHORTEST_DELAY);
    return NULL;
}

// clang-format off
const struct pv_option pv_top_options[] = {
    {"delay", 0, PV_FOR_TOP, "SECONDS", "time between refreshes (default: 1)", .parse = parse_delay},
    {"lines", 0, PV_FOR_TOP, NULL, "start by line rather than by function", PV_FLAG(top.by_line)},
    {"hottest", 0, PV_FOR_TOP, NULL, "start with the hottest lines of your code", PV_FLAG(top.by_hot_line)},
    {"threads", 't', PV_FOR_TOP, NULL, "start with the list of threads", PV_FLAG(record.view.threads)},
    {0},
};
// clang-format on
