#include "runtime/java/blob.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"

enum {
    WORD = 8,
    NAME_SIZE = 64,
    FRAME_WORD_LIMIT = 1 << 17,
    DESCS_LIMIT = 1 << 20, /* bytes; compilers give up on a method long before that */
    SCOPE_HEAD_SIZE = 16,  /* three numbers */
    INLINING_LIMIT = 256,  /* HotSpot's own is 100 */
    PLACE_LIMIT = 1 << 18,
};

static const struct {
    const char *name; /* how it starts */
    enum pv_java_blob_kind kind;
} kinds[] = {
    {"nmethod", PV_JAVA_COMPILED},
    {"native nmethod", PV_JAVA_NATIVE_WRAPPER},
    {"Interpreter", PV_JAVA_INTERPRETER},
    {"I2C/C2I adapters", PV_JAVA_ADAPTER},
    {"MethodHandles adapters", PV_JAVA_ADAPTER},
    {"StubRoutines", PV_JAVA_ROUTINES},
};

static enum pv_java_blob_kind kind_of(const char *name)
{
    for (size_t i = 0; i < PV_COUNT(kinds); i++)
        if (pv_after_prefix(name, kinds[i].name))
            return kinds[i].kind;
    return PV_JAVA_STUB;
}

size_t pv_java_blob_header_size(const struct pv_java_vm *vm)
{
    return PV_MIN(vm->layout.block_size + vm->layout.nmethod_size, (uint64_t)PV_JAVA_HEADER_LIMIT);
}

uint64_t pv_java_blob_stamp(const struct pv_java_vm *vm, struct pv_cursor header, bool is_method)
{
    const struct pv_java_layout *layout = &vm->layout;
    uint32_t length = (uint32_t)pv_java_copied(header, layout->block_length, 4);
    if (!pv_java_copied(header, layout->block_used, 1) ||
        !pv_cursor_skip(&header, layout->block_size))
        return 0;
    /* Until JDK 19 the code of an unloaded class stays for a while, without its method. */
    if (is_method && !pv_java_copied(header, layout->nmethod_method, WORD))
        return 0;
    uint32_t id = is_method ? (uint32_t)pv_java_copied(header, layout->nmethod_compile_id, 4) : 0;
    return pv_hash_pair(pv_java_copied(header, layout->blob_name, WORD), pv_map_pair(length, id)) |
           1;
}

/* A copy of a CodeBlob, and its address. */
struct header {
    const struct pv_java_layout *layout;
    struct pv_cursor copy;
    pv_address address;
};

static uint64_t pointer_in(const struct header *header, uint64_t field)
{
    return pv_java_copied(header->copy, field, WORD);
}

static uint32_t number_in(const struct header *header, uint64_t field)
{
    return (uint32_t)pv_java_copied(header->copy, field, 4);
}

/* Releases have gone back and forth between pointers and offsets. */
static pv_address part_of(const struct header *header, uint64_t pointer, pv_address base,
                          uint64_t offset)
{
    return pv_java_has(pointer) ? pointer_in(header, pointer) : base + number_in(header, offset);
}

static pv_address metadata_of(const struct header *header)
{
    const struct pv_java_layout *layout = header->layout;
    if (pv_java_has(layout->blob_mutable_data))
        return pointer_in(header, layout->blob_mutable_data) +
               number_in(header, layout->blob_relocation_size);
    uint32_t offset = number_in(header, layout->nmethod_metadata_offset);
    if (pv_java_has(layout->nmethod_immutable_data))
        return header->address + number_in(header, layout->blob_data_offset) + (uint16_t)offset;
    return header->address + offset;
}

/* The first and last are sentinels, without a scope. */
static bool read_descs(struct pv_java_blob *blob, struct pv_java_methods *methods, pv_address start,
                       uint64_t size)
{
    const struct pv_java_layout *layout = &methods->vm->layout;
    if (size > DESCS_LIMIT || layout->desc_size < WORD)
        return false;
    struct pv_cursor table = pv_cursor_over(PV_RESERVE(&methods->bytes, size), size);
    if (size && !pv_memory_read(methods->vm->process, start, methods->bytes.items, size))
        return false;
    blob->descs.capacity = size / layout->desc_size;
    blob->descs.items = pv_alloc(blob->descs.capacity + 1, sizeof(*blob->descs.items));
    for (size_t i = 0; i < blob->descs.capacity; i++, pv_cursor_skip(&table, layout->desc_size)) {
        struct pv_java_desc desc = {(uint32_t)pv_java_copied(table, layout->desc_pc, 4),
                                    .scope =
                                        (uint32_t)pv_java_copied(table, layout->desc_scope, 4)};
        if (!desc.scope)
            continue;
        if (desc.offset > blob->end - blob->code ||
            (blob->descs.count && desc.offset < blob->descs.items[blob->descs.count - 1].offset))
            return false;
        blob->descs.items[blob->descs.count++] = desc;
    }
    return true;
}

static bool read_nmethod(struct pv_java_blob *blob, struct pv_java_methods *methods,
                         const struct header *header)
{
    const struct pv_java_layout *layout = header->layout;
    bool is_split = pv_java_has(layout->nmethod_immutable_data);
    pv_address data =
        is_split ? pointer_in(header, layout->nmethod_immutable_data) : header->address;
    blob->compile_id = number_in(header, layout->nmethod_compile_id);
    blob->method = pointer_in(header, layout->nmethod_method);
    blob->scopes = part_of(header, layout->nmethod_scopes, data, layout->nmethod_scopes_offset);
    blob->metadata = metadata_of(header);
    blob->original_pc_offset = (int32_t)number_in(header, layout->nmethod_original_pc);
    const struct pv_java_method *method = pv_java_methods_find(methods, blob->method, 0, true);
    if (!method)
        return false;
    PV_PUSH(&blob->places, pv_java_method_place(methods->vm, method, 0));
    if (blob->kind == PV_JAVA_NATIVE_WRAPPER)
        return true;
    blob->deopt_handlers[0] =
        part_of(header, layout->nmethod_deopt, header->address, layout->nmethod_deopt_offset);
    blob->deopt_handlers[1] =
        part_of(header, layout->nmethod_deopt_mh, header->address, layout->nmethod_deopt_mh_offset);
    uint32_t first = number_in(header, layout->nmethod_descs_offset);
    uint32_t end = number_in(header, is_split ? layout->nmethod_scopes_offset
                                              : layout->nmethod_dependencies_offset);
    return read_descs(blob, methods, data + first, end - first);
}

struct pv_java_blob *pv_java_blob_read(struct pv_java_methods *methods, pv_address block,
                                       unsigned shift)
{
    const struct pv_java_vm *vm = methods->vm;
    const struct pv_java_layout *layout = &vm->layout;
    int64_t began = pv_clock_now();
    uint8_t room[PV_JAVA_HEADER_LIMIT];
    struct pv_cursor copy = pv_cursor_over(
        room, pv_memory_read_some(vm->process, block, room, pv_java_blob_header_size(vm)));
    struct header header = {layout, copy, block + layout->block_size};
    char name[NAME_SIZE] = "";
    if (!pv_java_blob_stamp(vm, copy, false) || !pv_cursor_skip(&header.copy, layout->block_size) ||
        !pv_memory_read_some(vm->process, pointer_in(&header, layout->blob_name), name,
                             sizeof(name) - 1))
        return NULL;

    struct pv_java_blob *blob = PV_NEW(struct pv_java_blob);
    uint32_t words = number_in(&header, layout->blob_frame_size);
    /* It has 16 bits in some releases, and is -1 in code that has no prologue. */
    int16_t prologue = (int16_t)pv_java_copied(header.copy, layout->blob_frame_complete, 2);
    blob->start = block;
    blob->end = block + (pv_java_copied(copy, layout->block_length, 4) << shift);
    blob->code = part_of(&header, layout->blob_code, header.address, layout->blob_code_offset);
    blob->body = blob->code + (uint64_t)PV_MAX(prologue, (int16_t)0);
    blob->kind = kind_of(name);
    blob->stamp = pv_java_blob_stamp(vm, copy, pv_java_blob_is_method(blob));
    blob->frame_size = words < FRAME_WORD_LIMIT ? words * WORD : 0;
    blob->checked_at = began;
    if (blob->code <= block || blob->code > blob->end ||
        (pv_java_blob_is_method(blob) && !read_nmethod(blob, methods, &header))) {
        pv_java_blob_free(blob);
        return NULL;
    }
    if (!pv_java_blob_is_method(blob))
        PV_PUSH(&blob->places,
                (struct pv_java_place){.name = pv_java_names_add_stub(methods->names, name)});
    blob->since = pv_java_history_date_code(methods->history, vm, blob->compile_id);
    return blob;
}

void pv_java_blob_free(struct pv_java_blob *blob)
{
    PV_ARRAY_RELEASE(&blob->descs);
    PV_ARRAY_RELEASE(&blob->places);
    free(blob);
}

struct pv_java_desc *pv_java_blob_desc_before(const struct pv_java_blob *blob, pv_address pc)
{
    size_t count = pc < blob->code ? 0 : PV_COUNT_UP_TO(&blob->descs, offset, pc - blob->code);
    return count ? &blob->descs.items[count - 1] : NULL;
}

struct pv_java_desc *pv_java_blob_desc_at(const struct pv_java_blob *blob, pv_address pc)
{
    struct pv_java_desc *desc = pv_java_blob_desc_before(blob, pc);
    return desc && blob->code + desc->offset == pc ? desc : NULL;
}

/* A scope starts with its caller's offset, its method's number, and 1 + its bytecode index. Moves
 * `*scope` on to the caller. */
static bool read_scope(struct pv_java_blob *blob, struct pv_java_methods *methods, uint32_t *scope,
                       int64_t time)
{
    const struct pv_java_vm *vm = methods->vm;
    uint8_t room[SCOPE_HEAD_SIZE];
    struct pv_cursor head = pv_cursor_over(
        room, pv_memory_read_some(vm->process, blob->scopes + *scope, room, sizeof(room)));
    uint32_t number, bci;
    if (!pv_java_read_number(vm, &head, scope) || !pv_java_read_number(vm, &head, &number) ||
        !pv_java_read_number(vm, &head, &bci) || !number)
        return false;
    pv_address address = pv_java_pointer(vm, blob->metadata, (number - UINT64_C(1)) * WORD);
    const struct pv_java_method *method = pv_java_methods_find(methods, address, time, false);
    if (!method || bci > method->code_size + 1)
        return false;
    PV_PUSH(&blob->places, pv_java_method_place(vm, method, bci ? bci - 1 : 0));
    /* Not by its address, which changes if the class is redefined. */
    return *scope || method->name == blob->places.items[0].name;
}

bool pv_java_blob_read_places(struct pv_java_blob *blob, struct pv_java_methods *methods,
                              struct pv_java_desc *desc, int64_t time)
{
    size_t first = blob->places.count;
    for (uint32_t scope = desc->scope; scope;) {
        if (blob->places.count >= PV_MIN(first + INLINING_LIMIT, (size_t)PLACE_LIMIT) ||
            !read_scope(blob, methods, &scope, time)) {
            blob->places.count = first;
            return false;
        }
    }
    desc->first_place = (uint32_t)first;
    desc->place_count = (uint32_t)(blob->places.count - first);
    return true;
}
