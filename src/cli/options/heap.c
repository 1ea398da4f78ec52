/* The options that only `heap` has. */
#include "cli/options/operands.h"
#include "cli/options/options.h"

static struct pv_error *parse_object_limit(struct pv_settings *settings, const char *value)
{
    return pv_operand_count(value, PV_HIGHEST_OBJECT_LIMIT, &settings->heap.object_limit);
}

// clang-format off
const struct pv_option pv_heap_options[] = {
    {"types", 0, PV_FOR_HEAP, NULL, "count the types, and seek no holders", PV_FLAG(heap.types_only)},
    {"keys", 0, PV_FOR_HEAP, NULL, "show the keys of dictionaries in paths", PV_FLAG(heap.shows_keys)},
    {"max-objects", 0, PV_FOR_HEAP, "COUNT", "seek no holders in a larger heap (default: 100000000)",
     .parse = parse_object_limit},
    {0},
};
// clang-format on
