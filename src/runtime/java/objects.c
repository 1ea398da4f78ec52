#include "runtime/java/objects.h"

#include "runtime/java/cpu.h"
#include "target/memory/memory.h"

enum {
    WORD = 8,
    FIELDS_SIZE = 2048, /* enough for those of the classes that are read */
    STRING_LIMIT = 512, /* bytes */
    COMPACT_CLASS_SHIFT = 42,
    PRIMITIVE_ARRAY = 0xc0, /* the top byte of a class's layout helper */

    /* Until JDK 20 a field is a row of 16-bit numbers. */
    ROW_NAME = 2,
    ROW_OFFSET = 8,
    ROW_SIZE = 12,
    ROW_TAG_BITS = 2,
    /* Then it is five numbers in a stream, and one more for each of these flags. */
    FLAGS_WITH_NUMBER = 1 << 0 | 1 << 2 | 1 << 4,
};

struct field {
    uint32_t name, offset;
};

static bool next_row(struct pv_cursor *rows, struct field *field)
{
    field->name = (uint32_t)pv_java_copied(*rows, ROW_NAME, 2);
    field->offset = (uint32_t)pv_java_copied(*rows, ROW_OFFSET, 4) >> ROW_TAG_BITS;
    return pv_cursor_skip(rows, ROW_SIZE);
}

static bool next_in_stream(const struct pv_java_vm *vm, struct pv_cursor *stream,
                           struct field *field)
{
    uint32_t flags, other;
    if (!pv_java_read_number(vm, stream, &field->name) ||
        !pv_java_read_number(vm, stream, &other) ||
        !pv_java_read_number(vm, stream, &field->offset) ||
        !pv_java_read_number(vm, stream, &other) || !pv_java_read_number(vm, stream, &flags))
        return false;
    for (int left = __builtin_popcount(flags & FLAGS_WITH_NUMBER); left > 0; left--)
        if (!pv_java_read_number(vm, stream, &other))
            return false;
    return true;
}

static bool is_symbol(const struct pv_java_vm *vm, pv_address symbol, const char *text)
{
    size_t length = strlen(text);
    char body[16];
    return length <= sizeof(body) &&
           pv_java_field(vm, symbol, vm->layout.symbol_length, 2) == length &&
           pv_memory_read(vm->process, symbol + vm->layout.symbol_body, body, length) &&
           memcmp(body, text, length) == 0;
}

uint32_t pv_java_field_offset(const struct pv_java_vm *vm, pv_address class, const char *name)
{
    const struct pv_java_layout *layout = &vm->layout;
    bool is_stream = pv_java_has(layout->class_field_stream);
    pv_address array =
        pv_java_pointer(vm, class, is_stream ? layout->class_field_stream : layout->class_fields);
    uint8_t room[FIELDS_SIZE];
    struct pv_cursor fields = pv_cursor_over(
        room, pv_memory_read_some(vm->process, array + layout->array_data, room, sizeof(room)));
    uint32_t count = (uint32_t)pv_java_field(vm, class, layout->class_field_count, 2), injected;
    if (is_stream &&
        !(pv_java_read_number(vm, &fields, &count) && pv_java_read_number(vm, &fields, &injected)))
        return 0;
    pv_address constants = pv_java_pointer(vm, class, layout->class_pool) + layout->pool_size;
    struct field field;
    while (count-- && (is_stream ? next_in_stream(vm, &fields, &field) : next_row(&fields, &field)))
        if (is_symbol(vm, pv_java_pointer(vm, constants, (uint64_t)field.name * WORD), name))
            return field.offset;
    return 0;
}

bool pv_java_objects_init(struct pv_java_objects *objects, const struct pv_java_vm *vm)
{
    const struct pv_java_layout *layout = &vm->layout;
    struct pv_process *process = vm->process;
    bool uses_z = pv_java_flag_is_on(process, layout->uses_z);
    pv_address string = pv_java_pointer(vm, 0, layout->string_class);
    *objects = (struct pv_java_objects){
        .vm = vm,
        .compresses_oops = pv_java_flag_is_on(process, layout->compresses_oops),
        .compresses_classes = pv_java_flag_is_on(process, layout->compresses_classes),
        .has_compact_headers = pv_java_flag_is_on(process, layout->has_compact_headers),
        .has_shifted_pointers = uses_z && pv_java_has(layout->shifted_z_pointers) &&
                                (!pv_java_has(layout->has_z_generations) ||
                                 pv_java_flag_is_on(process, layout->has_z_generations)),
        .has_stale_pointers = uses_z,
        .oop_base = pv_java_pointer(vm, 0, layout->oop_base),
        .class_base = pv_java_pointer(vm, 0, layout->class_base),
        .oop_shift = pv_java_field(vm, 0, layout->oop_shift, 1) % 32,
        .class_shift = pv_java_field(vm, 0, layout->class_shift, 1) % 32,
        .string_class = string,
        .string_value = pv_java_field_offset(vm, string, "value"),
        .string_coder = pv_java_field_offset(vm, string, "coder"),
    };
    return objects->string_value != 0;
}

pv_address pv_java_objects_root(const struct pv_java_objects *objects, pv_address address)
{
    uint64_t pointer = pv_java_pointer(objects->vm, address, 0);
    return objects->has_shifted_pointers ? pv_java_z_address(pointer) : pointer;
}

pv_address pv_java_objects_field(const struct pv_java_objects *objects, pv_address address)
{
    if (!objects->compresses_oops)
        return pv_java_objects_root(objects, address);
    uint64_t narrow = pv_java_field(objects->vm, address, 0, 4);
    return narrow ? objects->oop_base + (narrow << objects->oop_shift) : 0;
}

static pv_address class_of(const struct pv_java_objects *objects, pv_address object)
{
    const struct pv_java_vm *vm = objects->vm;
    if (!objects->compresses_classes)
        return pv_java_pointer(vm, object, vm->layout.object_class);
    uint64_t narrow = objects->has_compact_headers
                          ? pv_java_pointer(vm, object, 0) >> COMPACT_CLASS_SHIFT
                          : pv_java_field(vm, object, vm->layout.object_class, 4);
    return objects->class_base + (narrow << objects->class_shift);
}

static uint64_t header_size(const struct pv_java_objects *objects)
{
    return WORD + (objects->has_compact_headers ? 0 : objects->compresses_classes ? 4 : WORD);
}

bool pv_java_objects_add_string(const struct pv_java_objects *objects, pv_address string,
                                struct pv_text *text)
{
    const struct pv_java_vm *vm = objects->vm;
    if (class_of(objects, string) != objects->string_class)
        return false;
    pv_address array = pv_java_objects_field(objects, string + objects->string_value);
    /* Its bytes are the kind of array, where the items start, their type, and their size's log. */
    uint64_t shape = pv_java_field(vm, class_of(objects, array), vm->layout.class_shape, 4);
    uint64_t length = pv_java_field(vm, array, header_size(objects), 4);
    uint8_t bytes[STRING_LIMIT];
    size_t size = PV_MIN(length << !objects->string_coder, sizeof(bytes));
    if (shape >> 24 != PRIMITIVE_ARRAY || (uint8_t)shape != !objects->string_coder ||
        !pv_memory_read(vm->process, array + (uint8_t)(shape >> 16), bytes, size))
        return false;
    if (!objects->string_coder || pv_java_field(vm, string, objects->string_coder, 1))
        pv_java_add_utf16(text, pv_cursor_over(bytes, size));
    else
        for (size_t i = 0; i < size; i++)
            pv_text_add_code_point(text, bytes[i]);
    return true;
}
