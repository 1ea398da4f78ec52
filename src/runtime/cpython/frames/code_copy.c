#include "runtime/cpython/frames/code_copy.h"

#include "base/alloc.h"
#include "base/hash.h"

enum {
    WALK_LIMIT = 64 << 20,      /* what one walk may add to the cache */
    LINE_TABLE_LIMIT = 8 << 20, /* about a million lines in one function */
};

void pv_code_release(struct pv_code *code)
{
    for (int i = 0; i < PV_CODE_PARTS; i++)
        free(code->copies[i]);
    pv_text_release(&code->name);
    pv_text_release(&code->file);
    pv_line_table_release(&code->lines);
    PV_ARRAY_RELEASE(&code->bytecode_copies);
    pv_map_release(&code->opcodes);
}

static pv_address part_object(const struct pv_layout *layout, const struct pv_code_header *header,
                              enum pv_code_part part)
{
    const __u32 offsets[] = {layout->code.name, layout->code.filename, layout->code.line_table};
    return PV_FIELD(pv_address, header->bytes, offsets[part]);
}

uint64_t pv_code_fingerprint(const struct pv_layout *layout, const struct pv_code_header *header)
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
bool pv_code_is_alive(const struct pv_layout *layout, const struct pv_code_header *header)
{
    uint64_t references = PV_FIELD(uint64_t, header->bytes, 0);
    return layout->code.version || (references && references <= UINT32_MAX);
}

static void read_numbers(const struct pv_layout *layout, const struct pv_code_header *header,
                         struct pv_code *code)
{
    const int64_t word = sizeof(pv_address);
    code->fingerprint = pv_code_fingerprint(layout, header);
    code->first_line = PV_FIELD(int32_t, header->bytes, layout->code.first_line);
    code->is_numbered = PV_OPTIONAL_FIELD(uint32_t, header->bytes, layout->code.version) != 0;
    if (!layout->code.bytecode)
        return;
    code->bytecode_size =
        (int64_t)PV_FIELD(int32_t, header->bytes, layout->object.size) * PV_CODE_UNIT;
    code->first_traceable =
        (int64_t)PV_FIELD(int32_t, header->bytes, layout->code.first_traceable) * PV_CODE_UNIT;
    if (layout->code.frame_size)
        code->frame_size = PV_FIELD(int32_t, header->bytes, layout->code.frame_size) * word;
    else
        code->frame_size = layout->frame.size +
                           PV_FIELD(int32_t, header->bytes, layout->code.local_count) * word +
                           PV_FIELD(int32_t, header->bytes, layout->code.stack_size) * word;
}

static bool find_parts(const struct pv_python *python, const struct pv_code_header *header,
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
size_t pv_code_copy_size(const struct pv_python_contents *part)
{
    return part->size + PV_MAX(part->width, 1U);
}

static void set_identity(struct pv_code *code)
{
    code->identity = pv_hash_secret() + (uint32_t)code->first_line;
    for (int i = 0; i < PV_CODE_PARTS; i++)
        code->identity =
            pv_hash_bytes(code->copies[i], pv_code_copy_size(&code->parts[i]), code->identity);
}

static bool copy_parts(const struct pv_python *python, struct pv_code *code)
{
    struct pv_piece pieces[PV_CODE_PARTS];
    for (int i = 0; i < PV_CODE_PARTS; i++) {
        size_t size = pv_code_copy_size(&code->parts[i]);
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

static bool is_code(struct pv_codes *codes, const struct pv_code_header *header)
{
    pv_address type = PV_FIELD(pv_address, header->bytes, codes->python->layout.object.type);
    if (!codes->code_type && pv_python_type_has_name(codes->python, type, "code"))
        codes->code_type = type;
    return type && type == codes->code_type;
}

bool pv_code_copy(struct pv_codes *codes, struct pv_code *code)
{
    const struct pv_python *python = codes->python;
    struct pv_code_header header = {0};
    if (codes->size > WALK_LIMIT ||
        !pv_memory_read(python->process, code->address, header.bytes, python->layout.code.size) ||
        !is_code(codes, &header) || !pv_code_is_alive(&python->layout, &header))
        return false;
    read_numbers(&python->layout, &header, code);
    return find_parts(python, &header, code) && copy_parts(python, code);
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
        code->copies[i] = pv_alloc(pv_code_copy_size(&code->parts[i]), 1);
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

/* The code of a module or class is freed as soon as it has run, and is often the longest. */
static bool lacks_only_last_lines(const struct pv_code_note *note)
{
    for (int i = 0; i < PV_CODE_PARTS; i++)
        if (!note->sizes[i] || (note->sizes[i] == PV_NOTE_PART_LIMIT) != (i == PV_CODE_LINES))
            return false;
    return true;
}

bool pv_code_read_note(struct pv_codes *codes, const struct pv_code_note *note,
                       struct pv_cursor contents, struct pv_code *code)
{
    const struct pv_layout *layout = &codes->python->layout;
    struct pv_code_header header;
    memcpy(header.bytes, note->header, sizeof(header.bytes));
    if (!note->is_whole) {
        if (pv_code_copy(codes, code) &&
            code->fingerprint == pv_code_fingerprint(layout, &header) &&
            begins_as_noted(note, contents, code))
            return true;
        if (!lacks_only_last_lines(note))
            return false;
        pv_code_release(code);
        *code = (struct pv_code){.address = note->address, .lacks_last_lines = true};
    }
    read_numbers(layout, &header, code);
    return codes->size <= WALK_LIMIT && is_code(codes, &header) &&
           copy_from_note(note, contents, code);
}
