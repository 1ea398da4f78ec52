#include "cli/options/operands.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

#include "base/clock.h"
#include "base/cursor.h"
#include "base/text.h"
#include "profile/model/profile.h"

#define SECONDS_LIMIT ((double)PV_LONGEST_RUN / PV_SECOND)

static bool is_count(const char *text, unsigned base, uint64_t limit, uint64_t *count)
{
    struct pv_cursor digits = pv_cursor_over(text, strlen(text));
    return pv_cursor_number(&digits, base, count) && digits.left == 0 && *count >= 1 &&
           *count <= limit;
}

struct pv_error *pv_operand_count(const char *text, uint64_t limit, uint64_t *count)
{
    if (!is_count(text, 10, limit, count))
        return pv_error_new(PV_USAGE, "expected a whole number from 1 to %" PRIu64, limit);
    return NULL;
}

struct pv_error *pv_operand_pid(const char *text, pid_t *pid)
{
    bool is_hex = strncasecmp(text, "0x", 2) == 0;
    uint64_t number;
    if (!is_count(text + (is_hex ? 2 : 0), is_hex ? 16 : 10, INT32_MAX, &number))
        return pv_error_new(PV_USAGE, "expected a process id");
    *pid = (pid_t)number;
    return NULL;
}

struct pv_error *pv_operand_seconds(const char *text, int64_t *nanoseconds)
{
    char *end = NULL;
    double seconds = strtod(text, &end);
    if (*end || !(seconds > 0 && seconds <= SECONDS_LIMIT))
        return pv_error_new(PV_USAGE, "expected a number of seconds above 0");
    *nanoseconds = (int64_t)ceil(seconds * (double)PV_SECOND);
    return NULL;
}

struct pv_error *pv_operand_moment(const char *text, int64_t *nanoseconds)
{
    char *end = NULL;
    double seconds = strtod(text, &end);
    if (end == text || *end || !(seconds >= 0 && seconds <= SECONDS_LIMIT))
        return pv_error_new(PV_USAGE, "expected a number of seconds");
    *nanoseconds = llround(seconds * (double)PV_SECOND);
    return NULL;
}

struct pv_error *pv_operand_choice(const char *text, const char *const *names, size_t count,
                                   size_t *index)
{
    PV_AUTO(pv_text) list = {0};
    for (*index = 0; *index < count; ++*index) {
        if (strcasecmp(text, names[*index]) == 0)
            return NULL;
        pv_text_printf(&list, "%s%s", *index ? ", " : "", names[*index]);
    }
    return pv_error_new(PV_USAGE, "expected one of %s", pv_text_string(&list));
}
