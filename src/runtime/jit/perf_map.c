#include <ctype.h>

#include "base/scope.h"
#include "runtime/jit/record.h"

static bool take_number(struct pv_cursor *line, uint64_t *number)
{
    pv_cursor_skip_blanks(line);
    pv_cursor_literal(line, "0x");
    if (!pv_cursor_number(line, 16, number))
        return false;
    size_t before = line->left;
    pv_cursor_skip_blanks(line);
    return line->left < before;
}

struct pv_jit_record pv_perf_map_parse(struct pv_cursor bytes, bool is_first)
{
    (void)is_first;
    size_t given = bytes.left = PV_MIN(bytes.left, (size_t)PV_JIT_RECORD_LIMIT);
    struct pv_cursor line = {0};
    pv_cursor_until(&bytes, '\n', &line);
    struct pv_jit_record record = {
        .kind = PV_JIT_RECORD_OTHER,
        .length = given - bytes.left,
        .goes_on = line.left == given,
    };
    /* A writer that buffers stops anywhere, and half a name would pass for another. */
    if (record.goes_on && given < PV_JIT_RECORD_LIMIT)
        return (struct pv_jit_record){.kind = PV_JIT_RECORD_PARTIAL};
    while (line.left && isspace(line.next[line.left - 1]))
        line.left--;
    if (take_number(&line, &record.start) && take_number(&line, &record.size) &&
        pv_jit_record_has_range(&record) && pv_cursor_until(&line, '\0', &record.name) &&
        record.name.left)
        record.kind = PV_JIT_RECORD_CODE;
    return record;
}
