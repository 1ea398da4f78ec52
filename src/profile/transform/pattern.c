#include "profile/transform/pattern.h"

#include "base/array.h"
#include "base/cursor.h"

/* As a regular expression, a name such as "[gil wait]" would match nearly everything. */
static bool is_marker(const char *text)
{
    const char *end = strchr(text, ']');
    return text[0] == '[' && end && !end[1];
}

static struct pv_error *compile(struct pv_pattern *pattern, const char *text)
{
    struct pv_cursor digits = pv_cursor_over(text, strlen(text));
    *pattern = (struct pv_pattern){.text = text};
    pattern->is_number = pv_cursor_number(&digits, 10, &pattern->number) && digits.left == 0;
    if (is_marker(text))
        return NULL;
    int failure = regcomp(&pattern->regex, text, REG_EXTENDED | REG_NOSUB);
    pattern->has_regex = failure == 0;
    if (!failure)
        return NULL;
    char reason[128];
    regerror(failure, &pattern->regex, reason, sizeof(reason));
    return pv_error_new(PV_USAGE, "expected a regular expression (%s)", reason);
}

struct pv_error *pv_patterns_compile(struct pv_patterns *patterns,
                                     const struct pv_pattern_texts *texts)
{
    for (size_t i = 0; i < texts->count; i++)
        PV_TRY(compile(&patterns->items[patterns->count++], texts->items[i]));
    return NULL;
}

void pv_patterns_add_leniently(struct pv_patterns *patterns, const char *text)
{
    pv_error_free(compile(&patterns->items[patterns->count++], text));
}

void pv_patterns_release(struct pv_patterns *patterns)
{
    PV_EACH (pattern, patterns)
        if (pattern->has_regex)
            regfree(&pattern->regex);
    patterns->count = 0;
}

static bool occurs_in(const struct pv_pattern *pattern, const char *name)
{
    return *name && (strstr(name, pattern->text) ||
                     (pattern->has_regex && regexec(&pattern->regex, name, 0, NULL, 0) == 0));
}

bool pv_patterns_match(const struct pv_patterns *patterns, const char *name)
{
    PV_EACH (pattern, patterns)
        if (occurs_in(pattern, name))
            return true;
    return false;
}

bool pv_patterns_match_either(const struct pv_patterns *patterns, uint64_t id, const char *name)
{
    PV_EACH (pattern, patterns)
        if (pattern->is_number ? id && pattern->number == id : occurs_in(pattern, name))
            return true;
    return false;
}
