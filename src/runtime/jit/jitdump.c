#include "base/scope.h"
#include "runtime/jit/record.h"

enum {
    MAGIC = 0x4a695444,
    VERSION = 1,
    CODE_LOAD = 0,
    CODE_MOVE = 1,
};

struct file_head {
    uint32_t magic, version, length, machine, padding, pid;
    uint64_t time, flags;
};

struct record_head {
    uint32_t type, length;
    uint64_t time;
};

/* The name follows, and then a copy of the code. */
struct load {
    uint32_t pid, tid;
    uint64_t virtual_address, start, size, index;
};

struct move {
    uint32_t pid, tid;
    uint64_t virtual_address, old_start, start, size, index;
};

static const struct pv_jit_record partial = {.kind = PV_JIT_RECORD_PARTIAL};
static const struct pv_jit_record damaged = {.kind = PV_JIT_RECORD_DAMAGED};

static struct pv_jit_record parse_file_head(struct pv_cursor bytes)
{
    struct file_head head;
    if (!PV_CURSOR_GET(&bytes, &head))
        return partial;
    if (head.magic != MAGIC || head.version != VERSION || head.length < sizeof(head))
        return damaged;
    return (struct pv_jit_record){.kind = PV_JIT_RECORD_OTHER, .length = head.length};
}

static void parse_load(struct pv_cursor body, struct pv_jit_record *record)
{
    struct load load;
    if (!PV_CURSOR_GET(&body, &load) || !pv_cursor_until(&body, '\0', &record->name))
        return;
    record->start = load.start;
    record->size = load.size;
    if (record->name.left && pv_jit_record_has_range(record))
        record->kind = PV_JIT_RECORD_CODE;
}

static void parse_move(struct pv_cursor body, struct pv_jit_record *record)
{
    struct move move;
    if (!PV_CURSOR_GET(&body, &move))
        return;
    record->start = move.start;
    record->size = move.size;
    record->moved_from = move.old_start;
    if (pv_jit_record_has_range(record))
        record->kind = PV_JIT_RECORD_MOVE;
}

struct pv_jit_record pv_jitdump_parse(struct pv_cursor bytes, bool is_first)
{
    if (is_first)
        return parse_file_head(bytes);
    struct record_head head;
    if (!PV_CURSOR_GET(&bytes, &head))
        return partial;
    if (head.length < sizeof(head))
        return damaged;
    size_t needed = PV_MIN(head.length, (uint32_t)PV_JIT_RECORD_LIMIT) - sizeof(head);
    if (bytes.left < needed)
        return partial;
    bytes.left = needed;
    struct pv_jit_record record = {.kind = PV_JIT_RECORD_OTHER, .length = head.length};
    if (head.type == CODE_LOAD)
        parse_load(bytes, &record);
    else if (head.type == CODE_MOVE)
        parse_move(bytes, &record);
    return record;
}
