#include "runtime/cpython/heap/fields.h"

enum {
    SCAN_LIMIT = 8 << 10, /* bytes of an instance */
    MEMBER_LIMIT = 2048,  /* of a type and its bases together, each of which counts as one */
    NAME_LIMIT = 100,
    MEMBER_OBJECT = 6, /* T_OBJECT and T_OBJECT_EX */
    MEMBER_OBJECT_EX = 16,
};

static struct pv_type_field *field_at(struct pv_python_type *type, uint64_t offset)
{
    PV_EACH (field, &type->fields)
        if (field->offset == offset)
            return field;
    return NULL;
}

static void set_field(struct pv_python_type *type, uint32_t offset, uint32_t label)
{
    struct pv_type_field *field = field_at(type, offset);
    if (field)
        field->label = label;
    else
        PV_PUSH(&type->fields, (struct pv_type_field){offset, label});
}

static void drop_field(struct pv_python_type *type, uint64_t offset)
{
    struct pv_type_field *field = field_at(type, offset);
    if (field)
        PV_SWAP_REMOVE(&type->fields, field);
}

static void name_field(struct pv_object_reader *reader, struct pv_python_type *type,
                       uint32_t offset, const char *name)
{
    set_field(type, offset,
              pv_heap_labels_printf(reader->base.labels, PV_LABEL_FIELD, ".%s", name));
}

/* Where the words start that no code for its shape reads. */
static uint32_t first_offset(const struct pv_object_reader *reader,
                             const struct pv_python_type *type)
{
    switch (type->shape) {
    case PV_SHAPE_INT:
    case PV_SHAPE_BYTES:
    case PV_SHAPE_TUPLE:
    case PV_SHAPE_FRAME:
        return type->basic_size;
    case PV_SHAPE_CACHE:
    case PV_SHAPE_CACHE_LINK:
        return reader->heap_layout.any.body + 2 * PV_WORD; /* past the links, which are borrowed */
    case PV_SHAPE_OTHER:
    case PV_SHAPE_NDARRAY:
    case PV_SHAPE_QUEUE:
    case PV_SHAPE_TYPE:
    case PV_SHAPE_FUNCTION:
    case PV_SHAPE_CODE:
    case PV_SHAPE_GENERATOR:
    case PV_SHAPE_EXCEPTION:
        return reader->heap_layout.any.body;
    default:
        return type->shape_size;
    }
}

static uint64_t weak_list_offset(const struct pv_object_reader *reader,
                                 const struct pv_python_type *type)
{
    return pv_object_word(reader, type->address + reader->object_layout.class.weak_list_offset);
}

static uint32_t end_offset(const struct pv_object_reader *reader, const struct pv_python_type *type)
{
    if (type->shape == PV_SHAPE_GENERATOR && reader->layout.frame.owner)
        return reader->heap_layout.generator.frame;
    /* From 3.12 no reference follows the list of weak ones, and some builds never set a word there.
     */
    if (type->shape == PV_SHAPE_CODE && reader->object_layout.code_object.cache)
        return (uint32_t)PV_MIN(weak_list_offset(reader, type), reader->layout.code.bytecode);
    if (type->shape == PV_SHAPE_CODE && reader->layout.code.bytecode)
        return reader->layout.code.bytecode;
    return PV_MIN(type->basic_size, (uint32_t)SCAN_LIMIT);
}

/* The members of a struct sequence lie among its items, and some past their end. */
static void name_member(struct pv_object_reader *reader, struct pv_python_type *type,
                        pv_address member)
{
    const struct pv_object_layout *layout = &reader->object_layout;
    uint32_t kind = (uint32_t)pv_object_word(reader, member + layout->member.type);
    uint64_t offset = pv_object_word(reader, member + layout->member.offset);
    if ((kind != MEMBER_OBJECT && kind != MEMBER_OBJECT_EX) || offset >= SCAN_LIMIT ||
        (type->shape != PV_SHAPE_TUPLE && !field_at(type, offset)))
        return;
    char name[NAME_LIMIT];
    name[pv_passive_read(reader->base.memory, pv_object_word(reader, member), name,
                         sizeof(name) - 1)] = '\0';
    name_field(reader, type, (uint32_t)offset, name);
}

static void name_members(struct pv_object_reader *reader, struct pv_python_type *type)
{
    const struct pv_object_layout *layout = &reader->object_layout;
    pv_address base = type->address;
    for (int count = 0; base && count < MEMBER_LIMIT; count++) {
        pv_address member = pv_object_word(reader, base + layout->class.members);
        for (; pv_object_word(reader, member) && count < MEMBER_LIMIT; count++) {
            name_member(reader, type, member);
            member += layout->member.size;
        }
        base = pv_object_word(reader, base + reader->heap_layout.any.base_type);
    }
}

static void name_function_fields(struct pv_object_reader *reader, struct pv_python_type *type)
{
    const struct pv_object_layout *layout = &reader->object_layout;
    set_field(type, reader->heap_layout.function.code,
              pv_heap_labels_printf(reader->base.labels, PV_LABEL_OPAQUE, ".__code__"));
    set_field(type, reader->heap_layout.function.closure, PV_AS_PART);
    name_field(reader, type, layout->callable.defaults, "__defaults__");
    name_field(reader, type, layout->callable.keyword_defaults, "__kwdefaults__");
}

static void name_by_shape(struct pv_object_reader *reader, struct pv_python_type *type)
{
    const struct pv_object_layout *layout = &reader->object_layout;
    uint32_t body = reader->heap_layout.any.body;
    switch (type->shape) {
    case PV_SHAPE_FUNCTION:
        name_function_fields(reader, type);
        break;
    case PV_SHAPE_CELL:
        set_field(type, body, PV_AS_CONTENT);
        break;
    case PV_SHAPE_TRACEBACK: /* tb_next and tb_frame */
        set_field(type, body, PV_AS_PART);
        set_field(type, body + PV_WORD, PV_AS_PART);
        break;
    case PV_SHAPE_GENERATOR:
        if (!reader->layout.frame.owner)
            set_field(type, reader->heap_layout.generator.frame, PV_AS_PART);
        break;
    case PV_SHAPE_EXCEPTION:
        name_field(reader, type, layout->exception.arguments, "args");
        name_field(reader, type, layout->exception.traceback, "__traceback__");
        name_field(reader, type, layout->exception.context, "__context__");
        name_field(reader, type, layout->exception.cause, "__cause__");
        break;
    case PV_SHAPE_WEAK_REFERENCE:
        name_field(reader, type, layout->weak_reference.callback, "__callback__");
        break;
    case PV_SHAPE_NDARRAY:
        name_field(reader, type, body + PV_NDARRAY_BASE * PV_WORD, "base");
        break;
    case PV_SHAPE_CACHE_LINK: /* after the links and a hash come the key and the result */
        set_field(type, body + 3 * PV_WORD, PV_AS_PART);
        set_field(type, body + 4 * PV_WORD, PV_AS_CONTENT);
        break;
    case PV_SHAPE_BYTEARRAY:
        if (layout->byte_buffer.bytes)
            set_field(type, layout->byte_buffer.bytes, PV_AS_PART);
        break;
    default:
        break;
    }
}

void pv_python_list_fields(struct pv_object_reader *reader, struct pv_python_type *type)
{
    uint32_t end = end_offset(reader, type);
    for (uint32_t offset = first_offset(reader, type); offset + PV_WORD <= end; offset += PV_WORD)
        PV_PUSH(&type->fields, (struct pv_type_field){offset, PV_AS_INSIDE});
    name_members(reader, type);
    name_by_shape(reader, type);
    drop_field(type, (uint64_t)type->dict_offset);
    drop_field(type, weak_list_offset(reader, type));
}
