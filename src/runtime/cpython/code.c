#include "runtime/cpython/code.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "runtime/cpython/bpf/plan.h"

enum {
    CACHE_LIMIT = 6 << 20,      /* several thousand functions; past it the cache starts anew */
    WALK_LIMIT = 64 << 20,      /* what one walk may add to it */
    LINE_TABLE_LIMIT = 8 << 20, /* about a million lines in one function */
    CONFIRMED_LINES = 256,      /* how much of a line table is compared */
    SUSPICION = 32,
    BYTECODE_COPY_LIMIT = 1 << 16, /* one for each thread */
    CODE_UNIT = 2,
};

struct header {
    uint8_t bytes[PV_LAYOUT_CODE_LIMIT];
};

static void release_contents(struct pv_code *code)
{
    for (int i = 0; i < PV_CODE_PARTS; i++)
        free(code->copies[i]);
    pv_text_release(&code->name);
    pv_text_release(&code->file);
    pv_line_table_release(&code->lines);
    PV_ARRAY_RELEASE(&code->bytecode_copies);
    pv_map_release(&code->opcodes);
}

static void forget_all(struct pv_codes *codes)
{
    size_t position = 0;
    for (const struct pv_map_entry *entry; (entry = pv_map_next(&codes->by_address, &position));) {
        struct pv_code *code = (struct pv_code *)(uintptr_t)entry->value;
        release_contents(code);
        free(code);
    }
    pv_map_clear(&codes->by_address);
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

static pv_address part_object(const struct pv_layout *layout, const struct header *header,
                              enum pv_code_part part)
{
    const __u32 offsets[] = {layout->code.name, layout->code.filename, layout->code.line_table};
    return PV_FIELD(pv_address, header->bytes, offsets[part]);
}

static uint64_t fingerprint(const struct pv_layout *layout, const struct header *header)
{
    const uint64_t fields[] = {
        PV_FIELD(pv_address, header->bytes, layout->object.type),
        part_object(layout, header, PV_CODE_NAME),
        part_object(layout, header, PV_CODE_FILE),
        part_object(layout, header, PV_CODE_LINES),
        PV_FIELD(uint32_t, header->bytes, layout->code.first_line),
        PV_OPTIONAL_FIELD(uint32_t, header->bytes, layout->code.version),
        layout->code.bytecode ? PV_FIELD(uint64_t, header->bytes, layout->object.size) : 0,
    };
    uint64_t hash = 0;
    for (size_t i = 0; i < PV_COUNT(fields); i++)
        hash = pv_hash_word(hash + fields[i]);
    return hash;
}

/* The names of a code object that was freed may already hold other text. Its first word is then
 * the allocator's: 0 or a pointer. One with a version is never taken for its successor anyway. */
static bool is_alive(const struct pv_layout *layout, const struct header *header)
{
    uint64_t references = PV_FIELD(uint64_t, header->bytes, 0);
    return layout->code.version || (references && references <= UINT32_MAX);
}

static void read_numbers(const struct pv_layout *layout, const struct header *header,
                         struct pv_code *code)
{
    const int64_t word = sizeof(pv_address);
    code->fingerprint = fingerprint(layout, header);
    code->first_line = PV_FIELD(int32_t, header->bytes, layout->code.first_line);
    code->is_numbered = PV_OPTIONAL_FIELD(uint32_t, header->bytes, layout->code.version) != 0;
    if (!layout->code.bytecode)
        return;
    code->bytecode_size =
        (int64_t)PV_FIELD(int32_t, header->bytes, layout->object.size) * CODE_UNIT;
    code->first_traceable =
        (int64_t)PV_FIELD(int32_t, header->bytes, layout->code.first_traceable) * CODE_UNIT;
    if (layout->code.frame_size)
        code->frame_size = PV_FIELD(int32_t, header->bytes, layout->code.frame_size) * word;
    else
        code->frame_size = layout->frame.size +
                           PV_FIELD(int32_t, header->bytes, layout->code.local_count) * word +
                           PV_FIELD(int32_t, header->bytes, layout->code.stack_size) * word;
}

static bool find_parts(const struct pv_python *python, const struct header *header,
                       struct pv_code *code)
{
    uint8_t starts[PV_CODE_PARTS][PV_PYTHON_HEADER_SIZE];
    struct pv_piece pieces[PV_CODE_PARTS];
    for (int i = 0; i < PV_CODE_PARTS; i++)
        pieces[i] = (struct pv_piece){part_object(&python->layout, header, i), sizeof(starts[i]),
                                      starts[i], 0};
    pv_memory_read_pieces(python->process, pieces, PV_CODE_PARTS);
    for (int i = 0; i < PV_CODE_PARTS; i++) {
        bool is_lines = i == PV_CODE_LINES;
        struct pv_python_contents *part = &code->parts[i];
        if (!(is_lines ? pv_python_find_bytes : pv_python_find_name)(
                python, pieces[i].address, pv_cursor_over(starts[i], pieces[i].copied), part))
            return false;
        part->size =
            PV_MIN(part->size, (uint64_t)(is_lines ? LINE_TABLE_LIMIT : PV_PYTHON_NAME_LIMIT));
    }
    return true;
}

/* A part is copied with the NUL that ends it, so that a longer successor does not match it. */
static size_t copy_size(const struct pv_python_contents *part)
{
    return part->size + PV_MAX(part->width, 1U);
}

static void set_identity(struct pv_code *code)
{
    code->identity = (uint32_t)code->first_line;
    for (int i = 0; i < PV_CODE_PARTS; i++)
        code->identity = pv_hash_bytes(code->copies[i], copy_size(&code->parts[i]), code->identity);
}

static bool copy_parts(const struct pv_python *python, struct pv_code *code)
{
    struct pv_piece pieces[PV_CODE_PARTS];
    for (int i = 0; i < PV_CODE_PARTS; i++) {
        size_t size = copy_size(&code->parts[i]);
        code->copies[i] = pv_alloc(size, 1);
        pieces[i] = (struct pv_piece){code->parts[i].address, size, code->copies[i], 0};
    }
    pv_memory_read_pieces(python->process, pieces, PV_CODE_PARTS);
    for (int i = 0; i < PV_CODE_PARTS; i++)
        if (pieces[i].copied != pieces[i].size)
            return false;
    set_identity(code);
    return true;
}

static bool is_code(struct pv_codes *codes, const struct header *header)
{
    pv_address type = PV_FIELD(pv_address, header->bytes, codes->python->layout.object.type);
    if (!codes->code_type && pv_python_type_has_name(codes->python, type, "code"))
        codes->code_type = type;
    return type && type == codes->code_type;
}

static bool copy_code(struct pv_codes *codes, struct pv_code *code)
{
    const struct pv_python *python = codes->python;
    struct header header = {0};
    if (codes->size > WALK_LIMIT ||
        !pv_memory_read(python->process, code->address, header.bytes, python->layout.code.size) ||
        !is_code(codes, &header) || !is_alive(&python->layout, &header))
        return false;
    read_numbers(&python->layout, &header, code);
    return find_parts(python, &header, code) && copy_parts(python, code);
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
    if (!copy_code(codes, &fresh)) {
        release_contents(&fresh);
        return NULL;
    }
    codes->copied++;
    if (known) {
        bool is_same = known->identity == fresh.identity && known->fingerprint == fresh.fingerprint;
        fresh.suspicion = is_same ? known->suspicion - (known->suspicion > 0) : SUSPICION;
        codes->size -= size_of(known);
        release_contents(known);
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

static bool copy_from_note(const struct pv_code_note *note, struct pv_cursor contents,
                           struct pv_code *code)
{
    for (int i = 0; i < PV_CODE_PARTS; i++) {
        code->parts[i] = (struct pv_python_contents){0, note->sizes[i], note->widths[i]};
        if (note->sizes[i] > contents.left || note->widths[i] > sizeof(uint32_t))
            return false;
        if (i != PV_CODE_LINES)
            code->parts[i].size = PV_MIN(code->parts[i].size, (uint64_t)PV_PYTHON_NAME_LIMIT);
        code->copies[i] = pv_alloc(copy_size(&code->parts[i]), 1);
        pv_cursor_read_at(contents, 0, code->copies[i], code->parts[i].size);
        pv_cursor_skip(&contents, note->sizes[i]);
    }
    set_identity(code);
    return true;
}

static bool begins_as_noted(const struct pv_code_note *note, struct pv_cursor contents,
                            const struct pv_code *code)
{
    for (int i = 0; i < PV_CODE_PARTS; i++) {
        const uint8_t *noted = contents.next;
        if (!pv_cursor_skip(&contents, note->sizes[i]) ||
            memcmp(noted, code->copies[i], PV_MIN(note->sizes[i], code->parts[i].size)) != 0)
            return false;
    }
    return true;
}

static bool read_note(struct pv_codes *codes, const struct pv_code_note *note,
                      struct pv_cursor contents, struct pv_code *code)
{
    const struct pv_layout *layout = &codes->python->layout;
    struct header header;
    memcpy(header.bytes, note->header, sizeof(header.bytes));
    if (!note->is_whole)
        return copy_code(codes, code) && code->fingerprint == fingerprint(layout, &header) &&
               begins_as_noted(note, contents, code);
    read_numbers(layout, &header, code);
    return codes->size <= WALK_LIMIT && is_code(codes, &header) &&
           copy_from_note(note, contents, code);
}

void pv_codes_take_note(struct pv_codes *codes, struct pv_cursor record)
{
    struct pv_code_note note;
    if (!pv_cursor_read(&record, &note, sizeof(note)) || pv_map_find(&codes->by_address, note.key))
        return;
    PV_AUTO_FREE struct pv_code *code = PV_NEW(struct pv_code);
    code->address = note.address;
    if (!read_note(codes, &note, record, code)) {
        release_contents(code);
        return;
    }
    codes->size += size_of(code);
    pv_map_set_pointer(&codes->by_address, note.key, PV_TAKE(code));
}

uint64_t pv_codes_noted_identity(const struct pv_codes *codes, uint64_t key)
{
    const struct pv_code *code = pv_map_pointer(&codes->by_address, key);
    return code ? code->identity : 0;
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
    if (!codes->python->layout.code.bytecode) {
        *position = (int32_t)frame->instruction;
        return true;
    }
    for (int attempt = 0; attempt < 2; attempt++) {
        int64_t offset =
            (int64_t)(frame->instruction - find_bytecode(codes, code, frame->copy_index, attempt));
        /* Before 3.13 a new frame points to the instruction before its first. */
        if (offset >= -CODE_UNIT && offset < code->bytecode_size) {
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

/* A successor often gets the very addresses of its predecessor for its parts too. */
static int confirmed_parts(const struct pv_codes *codes, const struct pv_code *code)
{
    return code->is_numbered && !codes->distrusts_versions ? 0 : PV_CODE_PARTS;
}

static size_t confirmed_size(const struct pv_code *code, enum pv_code_part part)
{
    size_t size = copy_size(&code->parts[part]);
    return part == PV_CODE_LINES ? PV_MIN(size, (size_t)CONFIRMED_LINES) : size;
}

/* `room` is for bytes that the snapshot does not hold in one piece. */
static const void *bytes_now(struct pv_codes *codes, pv_address address, size_t size, void *room)
{
    return pv_snapshot_peek(&codes->snapshot, address, size)
               ?: pv_memory_read(codes->python->process, address, room, size) ? room
                                                                              : NULL;
}

static bool is_unchanged(struct pv_codes *codes, const struct pv_code *code)
{
    const struct pv_layout *layout = &codes->python->layout;
    uint8_t room[PV_PYTHON_NAME_LIMIT + sizeof(uint32_t)];
    /* A layout's offsets lie within its size, so no more than that is looked at. */
    const struct header *header = bytes_now(codes, code->address, layout->code.size, room);
    if (!header || fingerprint(layout, header) != code->fingerprint || !is_alive(layout, header))
        return false;
    for (int i = 0; i < confirmed_parts(codes, code); i++) {
        size_t size = confirmed_size(code, i);
        const void *now = bytes_now(codes, code->parts[i].address, size, room);
        if (!now || memcmp(now, code->copies[i], size) != 0)
            return false;
    }
    return true;
}

static void plan_confirmation(struct pv_codes *codes)
{
    pv_footprint_clear(&codes->footprint);
    PV_EACH (each, &codes->unconfirmed) {
        const struct pv_code *code = *each;
        pv_footprint_add(&codes->footprint, code->address, codes->python->layout.code.size);
        for (int i = 0; i < confirmed_parts(codes, code); i++)
            pv_footprint_add(&codes->footprint, code->parts[i].address, confirmed_size(code, i));
    }
}

bool pv_codes_confirm(struct pv_codes *codes, const struct pv_runtime_stack *stack)
{
    codes->unconfirmed.count = 0;
    uint64_t wanted = codes->distrusts_versions;
    PV_EACH (frame, &stack->frames) {
        struct pv_code *code = pv_map_pointer(&codes->by_address, frame->code);
        if (!code || code->checked_at == codes->walk)
            continue;
        code->checked_at = codes->walk;
        PV_PUSH(&codes->unconfirmed, code);
        wanted = pv_hash_word(wanted + code->address + code->fingerprint);
    }
    if (wanted != codes->planned)
        plan_confirmation(codes);
    codes->planned = wanted;
    pv_footprint_renew(&codes->footprint);
    pv_snapshot_take(&codes->snapshot, codes->python->process, &codes->footprint);
    bool all_hold = true;
    PV_EACH (code, &codes->unconfirmed) {
        (*code)->is_stale = !is_unchanged(codes, *code);
        if ((*code)->is_stale)
            (*code)->suspicion = SUSPICION;
        else if ((*code)->suspicion)
            (*code)->suspicion--;
        all_hold &= !(*code)->is_stale;
    }
    return all_hold;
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
        code->is_decoded = true;
    }
    *place = (struct pv_source_place){
        .function = pv_text_string(&code->name),
        .file = pv_text_string(&code->file),
        .line = pv_lines_find(&code->lines, frame->position),
        .first_line = code->first_line,
    };
    return true;
}

void pv_codes_release(struct pv_codes *codes)
{
    forget_all(codes);
    pv_map_release(&codes->by_address);
    pv_footprint_release(&codes->footprint);
    pv_snapshot_release(&codes->snapshot);
    PV_ARRAY_RELEASE(&codes->unconfirmed);
}
