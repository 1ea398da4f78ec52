#include "cli/options/suggest.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "base/scope.h"

enum {
    WORD_LIMIT = 40, /* longer than any option */
    SHORTEST_PREFIX = 3,
};

static bool is_alike(char typed, char wanted)
{
    return tolower((unsigned char)typed) == wanted || (typed == '_' && wanted == '-');
}

/* The fewest insertions, deletions, changes and swaps of neighbours. */
static size_t distance_between(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t table[WORD_LIMIT + 1][WORD_LIMIT + 1] = {0};
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t k = 0; k <= b_length; k++) {
            size_t best = i + k;
            if (i && k)
                best = PV_MIN(PV_MIN(table[i - 1][k], table[i][k - 1]) + 1,
                              table[i - 1][k - 1] + !is_alike(a[i - 1], b[k - 1]));
            if (i > 1 && k > 1 && is_alike(a[i - 1], b[k - 2]) && is_alike(a[i - 2], b[k - 1]))
                best = PV_MIN(best, table[i - 2][k - 2] + 1);
            table[i][k] = best;
        }
    }
    return table[a_length][b_length];
}

void pv_suggestion_consider(struct pv_suggestion *suggestion, const char *candidate)
{
    size_t typed = suggestion->length, length = strlen(candidate);
    if (typed > WORD_LIMIT || length > WORD_LIMIT)
        return;
    size_t distance = distance_between(suggestion->typed, typed, candidate, length);
    bool is_part = typed >= SHORTEST_PREFIX && memmem(candidate, length, suggestion->typed, typed);
    if ((distance <= (typed + 1) / 3 || is_part) &&
        (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
