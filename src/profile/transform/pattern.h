/* The patterns of --focus, --ignore, --thread, --process and --label: each matches as a substring
 * or as an extended regular expression, or as an id if it is a number. */
#pragma once

#include <regex.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum {
    PV_MOST_PATTERNS = 32 /* of one option */
};

/* Alternatives. The texts are not owned. */
struct pv_pattern_texts {
    const char *items[PV_MOST_PATTERNS];
    size_t count;
};

struct pv_pattern {
    const char *text;
    bool is_number, has_regex;
    uint64_t number;
    regex_t regex;
};

/* All zeros matches nothing. */
struct pv_patterns {
    struct pv_pattern items[PV_MOST_PATTERNS];
    size_t count;
};

/* Fails with PV_USAGE on a text that is no extended regular expression. */
PV_MUST_CHECK struct pv_error *pv_patterns_compile(struct pv_patterns *patterns,
                                                   const struct pv_pattern_texts *texts);

/* Adds one that is only plain text if it is no regular expression, as a route such as
 * "/orders/{id}" or a test's id may not be. There must be room for it. */
void pv_patterns_add_leniently(struct pv_patterns *patterns, const char *text);

void pv_patterns_release(struct pv_patterns *patterns);

/* Whether one of them occurs in `name`, as it is written or as a regular expression. */
bool pv_patterns_match(const struct pv_patterns *patterns, const char *name);

/* The same for what also has an id: a pattern of digits then stands only for the id. */
bool pv_patterns_match_either(const struct pv_patterns *patterns, uint64_t id, const char *name);
