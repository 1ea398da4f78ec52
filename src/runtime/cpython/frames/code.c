#include "runtime/cpython/frames/code.h"

#include "base/alloc.h"
#include "runtime/cpython/frames/c_frames.h"
#include "runtime/cpython/frames/code_copy.h"

enum {
    CACHE_LIMIT = 6 << 20,         /* several thousand functions; past it the cache starts anew */
    BYTECODE_COPY_LIMIT = 1 << 16, /* one for each thread */
    GLOBAL_NAME_LIMIT = 512,       /* that are looked at in one code object */
    KEY_SIZE = 4 * sizeof(struct pv_map_entry), /* in a table that has just doubled */
};

static void forget_all(struct pv_codes *codes)
{
    size_t position = 0;
    for (const struct pv_map_entry *entry; (entry = pv_map_next(&codes->by_address, &position));) {
        struct pv_code *code = (struct pv_code *)(uintptr_t)entry->value;
        pv_code_release(code);
        free(code);
    }
    pv_map_clear(&codes->by_address);
    pv_map_clear(&codes->noted);
    codes->size = 0;
    codes->epoch++;
}

void pv_codes_begin_walk(struct pv_codes *codes)
{
    if (codes->size > CACHE_LIMIT)
        forget_all(codes);
    codes->walk++;
    codes->copied = 0;
}

/* Its copies, and about as much again once they are decoded. */
static size_t size_of(const struct pv_code *code)
{
    size_t size = sizeof(*code);
    for (int i = 0; i < PV_CODE_PARTS; i++)
        size += 2 * code->parts[i].size;
    return size;
}

static struct pv_code *load(struct pv_codes *codes, pv_address address, struct pv_code *known)
{
    struct pv_code fresh = {.address = address};
    if (!pv_code_copy(codes, &fresh)) {
        pv_code_release(&fresh);
        return NULL;
    }
    codes->copied++;
    if (known) {
        bool is_same = known->identity == fresh.identity && known->fingerprint == fresh.fingerprint;
        fresh.suspicion = is_same ? known->suspicion - (known->suspicion > 0) : PV_CODE_SUSPICION;
        codes->size -= size_of(known);
        pv_code_release(known);
    } else {
        known = PV_NEW(struct pv_code);
        pv_map_set_pointer(&codes->by_address, address, known);
    }
    *known = fresh;
    known->checked_at = codes->walk;
    codes->size += size_of(known);
    return known;
}

struct pv_code *pv_codes_get(struct pv_codes *codes, pv_address address, enum pv_motion motion)
{
    struct pv_code *code = pv_map_pointer(&codes->by_address, address);
    if (!code || code->is_stale ||
        (code->suspicion && motion == PV_MOTION_STILL && code->checked_at != codes->walk))
        return load(codes, address, code);
    return code;
}

void pv_codes_take_note(struct pv_codes *codes, struct pv_cursor record)
{
    struct pv_code_note note;
    if (!pv_cursor_read(&record, &note, sizeof(note)) || pv_map_find(&codes->noted, note.key))
        return;
    PV_AUTO_FREE struct pv_code *code = PV_NEW(struct pv_code);
    code->address = note.address;
    if (!pv_code_read_note(codes, &note, record, code)) {
        pv_code_release(code);
        return;
    }
    *pv_map_slot(&codes->noted, note.key) = code->identity;
    codes->size += KEY_SIZE;
    uint64_t place = code->identity | 1;
    struct pv_code *alike = pv_map_pointer(&codes->by_address, place);
    if (alike) {
        /* The latest is the likeliest to be still there. */
        alike->address = code->address;
        pv_code_release(code);
        return;
    }
    codes->size += size_of(code);
    pv_map_set_pointer(&codes->by_address, place, PV_TAKE(code));
}

struct pv_runtime_frame pv_codes_noted_frame(const struct pv_codes *codes, uint64_t key)
{
    const uint64_t *identity = pv_map_find(&codes->noted, key);
    return (struct pv_runtime_frame){.code = (identity ? *identity : key) | 1,
                                     .identity = identity ? *identity : 0};
}

/* From 3.14, each thread of a free-threaded build runs a copy of the bytecode. The copies are
 * listed after a word that counts them, and stay where they are while the code lives. */
static pv_address find_bytecode(struct pv_codes *codes, struct pv_code *code, uint32_t index,
                                bool afresh)
{
    const struct pv_python *python = codes->python;
    if (index == 0 || index >= BYTECODE_COPY_LIMIT)
        return code->address + python->layout.code.bytecode;
    while (code->bytecode_copies.count <= index) {
        PV_PUSH(&code->bytecode_copies, 0);
        codes->size += sizeof(pv_address);
    }
    if (afresh) {
        pv_address list =
            pv_memory_pointer(python->process, code->address + python->layout.code.copies);
        code->bytecode_copies.items[index] =
            pv_memory_pointer(python->process, list + (index + 1) * sizeof(pv_address));
    }
    return code->bytecode_copies.items[index];
}

bool pv_codes_position(struct pv_codes *codes, struct pv_code *code,
                       const struct pv_python_frame *frame, int32_t *position)
{
    if (frame->line || !codes->python->layout.code.bytecode) {
        *position = frame->line ? PV_POSITION_OF_LINE(frame->line) : (int32_t)frame->instruction;
        return true;
    }
    for (int attempt = 0; attempt < 2; attempt++) {
        int64_t offset =
            (int64_t)(frame->instruction - find_bytecode(codes, code, frame->copy_index, attempt));
        /* Before 3.13 a new frame points to the instruction before its first. */
        if (offset >= -PV_CODE_UNIT && offset < code->bytecode_size) {
            *position = (int32_t)offset;
            return true;
        }
    }
    /* Either the frame is damaged, or this is no longer the code that was copied. */
    code->is_stale = code->checked_at != codes->walk;
    return false;
}

uint8_t pv_codes_opcode(struct pv_codes *codes, struct pv_code *code, int32_t position)
{
    const uint64_t *known = pv_map_find(&code->opcodes, (uint64_t)position);
    if (known)
        return (uint8_t)*known;
    pv_address bytecode = code->address + codes->python->layout.code.bytecode;
    uint8_t opcode;
    if (!PV_MEMORY_GET(codes->python->process, bytecode + (uint64_t)position, &opcode))
        return 0;
    *pv_map_slot(&code->opcodes, (uint64_t)position) = opcode;
    codes->size += 2 * sizeof(struct pv_map_entry);
    return opcode;
}

static struct pv_cursor copy_of(const struct pv_code *code, enum pv_code_part part)
{
    return pv_cursor_over(code->copies[part], code->parts[part].size);
}

bool pv_codes_describe(struct pv_codes *codes, const struct pv_runtime_frame *frame,
                       struct pv_source_place *place)
{
    struct pv_code *code = pv_map_pointer(&codes->by_address, frame->code);
    if (!code || code->is_stale || code->identity != frame->identity)
        return false;
    if (!code->is_decoded) {
        pv_python_decode_name(copy_of(code, PV_CODE_NAME), code->parts[PV_CODE_NAME].width,
                              &code->name);
        pv_python_decode_name(copy_of(code, PV_CODE_FILE), code->parts[PV_CODE_FILE].width,
                              &code->file);
        pv_lines_decode(&code->lines, codes->python->layout.code.line_format,
                        copy_of(code, PV_CODE_LINES), code->first_line);
        /* The last range of a table that was cut may reach too far. */
        code->lines.ranges.count -= code->lacks_last_lines && code->lines.ranges.count;
        code->is_decoded = true;
    }
    int64_t told = PV_LINE_OF_POSITION((int64_t)frame->position);
    *place = (struct pv_source_place){
        .function = pv_text_string(&code->name),
        .file = pv_text_string(&code->file),
        .line = told > 0 ? (int32_t)told : pv_lines_find(&code->lines, frame->position),
        .first_line = code->first_line,
    };
    return true;
}

/* `start` is a copy of the start of a string. Few have the length that makes it worth reading. */
static bool is_one_of(const struct pv_python *python, const struct pv_piece *start,
                      const char *const *names)
{
    struct pv_python_contents contents;
    if (!pv_python_find_name(python, start->address, pv_cursor_over(start->out, start->copied),
                             &contents))
        return false;
    for (; *names; names++) {
        PV_AUTO(pv_text) name = {0};
        if (contents.size == strlen(*names) && pv_python_read_name(python, start->address, &name) &&
            strcmp(pv_text_string(&name), *names) == 0)
            return true;
    }
    return false;
}

bool pv_codes_use_name(const struct pv_codes *codes, const struct pv_runtime_frame *frame,
                       const char *const *names)
{
    const struct pv_python *python = codes->python;
    const struct pv_code *code = pv_map_pointer(&codes->by_address, frame->code);
    if (!code || code->identity != frame->identity)
        return false;
    pv_address tuple =
        pv_python_word(python, code->address + python->heap_layout->variables.global_names);
    size_t count = PV_MIN(pv_python_word(python, tuple + python->layout.object.size),
                          (uint64_t)GLOBAL_NAME_LIMIT);
    pv_address items[GLOBAL_NAME_LIMIT];
    if (!count || !pv_python_read(python, tuple + python->heap_layout->tuple.items, items,
                                  count * sizeof(*items)))
        return false;
    uint8_t starts[GLOBAL_NAME_LIMIT][PV_PYTHON_HEADER_SIZE];
    struct pv_piece pieces[GLOBAL_NAME_LIMIT];
    for (size_t i = 0; i < count; i++)
        pieces[i] = (struct pv_piece){items[i], sizeof(starts[i]), starts[i], 0};
    pv_python_read_pieces(python, pieces, count);
    for (size_t i = 0; i < count; i++)
        if (is_one_of(python, &pieces[i], names))
            return true;
    return false;
}

void pv_codes_release(struct pv_codes *codes)
{
    forget_all(codes);
    pv_map_release(&codes->by_address);
    pv_map_release(&codes->noted);
    pv_prefetch_set_release(&codes->prefetch);
    pv_snapshot_release(&codes->snapshot);
    PV_ARRAY_RELEASE(&codes->unconfirmed);
}
