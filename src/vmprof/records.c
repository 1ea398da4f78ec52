#include "vmprof/records.h"

#include "base/clock.h"
#include "base/scope.h"

enum marker {
    MARKER_STACK = 1,
    MARKER_CODE,
    MARKER_END,
    MARKER_INTERPRETER, /* in place of the header, in version 0 */
    MARKER_HEADER,
    MARKER_START,
    MARKER_META,
    MARKER_SYMBOL,
};

/* The version that brought each. */
enum {
    SINCE_THREADS = 1,
    ONLY_WITH_MEMORY = 3, /* later ones have a flag */
    SINCE_FLAGS = 4,
    SINCE_END_TIME = 5,
    NEWEST_VERSION = 6,
};

enum {
    FLAG_MEMORY = 1,
    FLAG_LINES = 2,
    FLAG_RPYTHON = 8,
    FLAG_REAL_TIME = 16,
    MOST_ENTRIES = 1 << 16,
    LONGEST_TEXT = 1 << 18,
    LONGEST_NAME = 4096, /* of a function or file; the rest is dropped */
    ZONE_SIZE = 8,
};

/* Keeps the first failure, after which every field reads as 0 or empty. */
struct fields {
    struct pv_cursor bytes;
    struct pv_vmprof_dialect dialect;
    enum pv_vmprof_outcome outcome;
};

bool pv_vmprof_number(struct pv_cursor *bytes, size_t size, uint64_t *number)
{
    *number = 0;
    return pv_cursor_read(bytes, number, size);
}

static void require(struct fields *fields, bool condition)
{
    if (!condition && fields->outcome == PV_VMPROF_READ)
        fields->outcome = PV_VMPROF_DAMAGED;
}

static struct pv_cursor take_bytes(struct fields *fields, size_t size)
{
    struct pv_cursor part = pv_cursor_over(fields->bytes.next, size);
    if (fields->outcome == PV_VMPROF_READ && !pv_cursor_skip(&fields->bytes, size))
        fields->outcome = PV_VMPROF_INCOMPLETE;
    return fields->outcome == PV_VMPROF_READ ? part : pv_cursor_over("", 0);
}

static uint64_t take_number(struct fields *fields, size_t size)
{
    struct pv_cursor part = take_bytes(fields, size);
    uint64_t number;
    pv_vmprof_number(&part, size, &number);
    return number;
}

static struct pv_cursor take_text(struct fields *fields)
{
    uint64_t size = take_number(fields, fields->dialect.word_size);
    require(fields, size <= LONGEST_TEXT);
    return take_bytes(fields, size);
}

static int64_t take_time(struct fields *fields)
{
    uint64_t seconds = take_number(fields, sizeof(int64_t));
    uint64_t microseconds = take_number(fields, sizeof(int64_t));
    take_bytes(fields, ZONE_SIZE);
    if (seconds > UINT32_MAX || microseconds >= PV_SECOND / PV_MICROSECOND)
        return 0;
    return (int64_t)seconds * PV_SECOND + (int64_t)microseconds * PV_MICROSECOND;
}

/* Five words: 0, 3, 0, the period, and 1 where a word is shorter than an address, as on Windows. */
static void take_preamble(struct fields *fields)
{
    struct pv_vmprof_dialect *dialect = &fields->dialect;
    uint32_t second = 0;
    PV_CURSOR_GET_AT(fields->bytes, sizeof(second), &second);
    size_t size = dialect->word_size = second ? sizeof(uint32_t) : sizeof(uint64_t);
    require(fields, take_number(fields, size) == 0);
    require(fields, take_number(fields, size) == 3);
    require(fields, take_number(fields, size) == 0);
    dialect->period = take_number(fields, size);
    uint64_t is_wide = take_number(fields, size);
    require(fields, is_wide <= 1);
    dialect->address_size = is_wide ? sizeof(uint64_t) : size;
}

static void take_interpreter(struct fields *fields)
{
    struct pv_cursor name = take_bytes(fields, take_number(fields, 1));
    fields->dialect.is_pypy |= pv_cursor_literal(&name, "pypy") && !name.left;
}

static void take_header(struct fields *fields)
{
    struct pv_vmprof_dialect *dialect = &fields->dialect;
    require(fields, dialect->version == 0);
    dialect->version = __builtin_bswap16((uint16_t)take_number(fields, sizeof(uint16_t)));
    require(fields, dialect->version <= NEWEST_VERSION);
    uint64_t flags = dialect->version >= SINCE_FLAGS ? take_number(fields, 1) : 0;
    dialect->has_memory = flags & FLAG_MEMORY || dialect->version == ONLY_WITH_MEMORY;
    dialect->has_lines = flags & FLAG_LINES;
    dialect->is_pypy = flags & FLAG_RPYTHON;
    dialect->is_real_time = flags & FLAG_REAL_TIME;
    take_interpreter(fields);
}

static void take_stack(struct fields *fields, struct pv_vmprof_record *record)
{
    const struct pv_vmprof_dialect *dialect = &fields->dialect;
    record->stack.count = take_number(fields, dialect->word_size);
    uint64_t depth = take_number(fields, dialect->word_size);
    require(fields, depth <= MOST_ENTRIES && record->stack.count - 1 < UINT32_MAX);
    record->stack.entries = take_bytes(fields, depth * dialect->address_size);
    bool has_thread = dialect->version >= SINCE_THREADS;
    record->stack.thread = has_thread ? take_number(fields, dialect->address_size) : 0;
    record->stack.resident = dialect->has_memory ? take_number(fields, dialect->address_size) : 0;
}

/* "LANGUAGE:FUNCTION:LINE:FILE", where C++ and Windows put colons in the function and the file. */
static void split_name(struct pv_cursor text, struct pv_vmprof_record *record)
{
    struct pv_cursor part, rest = text;
    record->name.function = text;
    record->name.file = pv_cursor_over("", 0);
    record->name.line = 0;
    pv_cursor_until(&rest, ':', &part);
    for (struct pv_cursor from = rest; pv_cursor_until(&rest, ':', &part);) {
        struct pv_cursor file = rest;
        uint64_t line;
        bool is_negative = pv_cursor_literal(&file, "-");
        if (pv_cursor_number(&file, 10, &line) && pv_cursor_literal(&file, ":")) {
            record->name.function = pv_cursor_over(from.next, from.left - rest.left - 1);
            record->name.file = file;
            record->name.line = is_negative || line > INT32_MAX ? 0 : (int32_t)line;
            return;
        }
    }
}

static enum pv_vmprof_kind take_record(struct fields *fields, struct pv_vmprof_record *record)
{
    uint64_t marker = take_number(fields, 1);
    switch (marker) {
    case MARKER_STACK:
        take_stack(fields, record);
        return PV_VMPROF_STACK;
    case MARKER_CODE:
    case MARKER_SYMBOL:
        record->name.id = take_number(fields, fields->dialect.address_size);
        split_name(take_text(fields), record);
        record->name.function.left = PV_MIN(record->name.function.left, (size_t)LONGEST_NAME);
        record->name.file.left = PV_MIN(record->name.file.left, (size_t)LONGEST_NAME);
        return marker == MARKER_CODE ? PV_VMPROF_CODE : PV_VMPROF_SYMBOL;
    case MARKER_META:
        record->meta.key = take_text(fields);
        record->meta.value = take_text(fields);
        return PV_VMPROF_META;
    case MARKER_START:
        record->time = take_time(fields);
        return PV_VMPROF_START;
    case MARKER_END:
        record->time = fields->dialect.version >= SINCE_END_TIME ? take_time(fields) : 0;
        return PV_VMPROF_END;
    case MARKER_INTERPRETER:
        take_interpreter(fields);
        return PV_VMPROF_HEADER;
    default:
        require(fields, marker == MARKER_HEADER);
        take_header(fields);
        return PV_VMPROF_HEADER;
    }
}

bool pv_vmprof_recognise(struct pv_cursor start)
{
    struct fields fields = {.bytes = start};
    take_preamble(&fields);
    return fields.outcome == PV_VMPROF_READ;
}

enum pv_vmprof_outcome pv_vmprof_read(struct pv_vmprof_dialect *dialect, struct pv_cursor *bytes,
                                      struct pv_vmprof_record *record)
{
    struct fields fields = {*bytes, *dialect, PV_VMPROF_READ};
    record->kind = PV_VMPROF_HEADER;
    if (dialect->word_size)
        record->kind = take_record(&fields, record);
    else
        take_preamble(&fields);
    if (fields.outcome == PV_VMPROF_READ) {
        *bytes = fields.bytes;
        *dialect = fields.dialect;
    }
    return fields.outcome;
}
