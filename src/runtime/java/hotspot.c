#include "runtime/java/hotspot.h"

#include "base/alloc.h"
#include "target/memory/memory.h"

enum {
    ROW_LIMIT = 4096, /* each table has about a thousand */
    STRIDE_LIMIT = 128,
    NAME_SIZE = 32,
};

/* A copy of an array in the process. It may go on past the array's end. */
struct table {
    struct pv_process *process;
    uint8_t *bytes;
    size_t stride, count;
};

static void table_release(struct table *table)
{
    free(table->bytes);
}

static struct table read_table(struct pv_process *process, pv_address start, uint64_t stride,
                               uint64_t count)
{
    if (!start || !stride || stride > STRIDE_LIMIT)
        return (struct table){0};
    size_t size = PV_MIN(count, (uint64_t)ROW_LIMIT) * stride;
    uint8_t *bytes = pv_alloc(size + 1, 1);
    return (struct table){process, bytes, stride,
                          pv_memory_read_some(process, start, bytes, size) / stride};
}

static uint64_t cell(const struct table *table, size_t row, uint64_t column)
{
    uint64_t word = 0;
    PV_CURSOR_GET_AT(pv_cursor_over(table->bytes + row * table->stride, table->stride), column,
                     &word);
    return word;
}

static void read_name(const struct table *table, size_t row, uint64_t column, char *name)
{
    name[pv_memory_read_some(table->process, cell(table, row, column), name, NAME_SIZE - 1)] = 0;
}

/* The first row that has this name in the column, or the count. */
static size_t find_row(const struct table *table, uint64_t column, const char *wanted)
{
    char name[NAME_SIZE];
    for (size_t row = 0; row < table->count && cell(table, row, column); row++) {
        read_name(table, row, column, name);
        if (strcmp(name, wanted) == 0)
            return row;
    }
    return table->count;
}

static uint64_t exported(const struct pv_image *image, const char *name)
{
    return pv_memory_pointer(image->process, pv_image_dynamic_symbol(image, name));
}

enum field {
    HEAP,
    RELEASE,
    FLAGS,
    FLAG_COUNT,
    FLAG_NAME,
    FLAG_VALUE,
    FIELD_COUNT,
};

#define FLAG_TYPE "JVMFlag"

static const struct {
    const char *type, *name;
    bool is_static;
} fields[FIELD_COUNT] = {
    [HEAP] = {"Universe", "_collectedHeap", true},
    [RELEASE] = {"Abstract_VM_Version", "_s_vm_release", true},
    [FLAGS] = {FLAG_TYPE, "flags", true},
    [FLAG_COUNT] = {FLAG_TYPE, "numFlags", true},
    [FLAG_NAME] = {FLAG_TYPE, "_name", false},
    [FLAG_VALUE] = {FLAG_TYPE, "_addr", false},
};

/* Gives the value of each static field, and the offset of each other one. */
static void read_fields(const struct pv_image *image, uint64_t found[FIELD_COUNT])
{
    PV_AUTO(table)
    table = read_table(image->process, exported(image, PV_HOTSPOT_MARKER),
                       exported(image, "gHotSpotVMStructEntryArrayStride"), ROW_LIMIT);
    uint64_t types = exported(image, "gHotSpotVMStructEntryTypeNameOffset");
    uint64_t names = exported(image, "gHotSpotVMStructEntryFieldNameOffset");
    uint64_t offsets = exported(image, "gHotSpotVMStructEntryOffsetOffset");
    uint64_t addresses = exported(image, "gHotSpotVMStructEntryAddressOffset");
    for (size_t row = 0; row < table.count && cell(&table, row, names); row++) {
        char type[NAME_SIZE], name[NAME_SIZE];
        read_name(&table, row, names, name);
        for (int field = 0; field < FIELD_COUNT; field++) {
            if (strcmp(name, fields[field].name) != 0)
                continue;
            read_name(&table, row, types, type);
            if (strcmp(type, fields[field].type) == 0)
                found[field] = fields[field].is_static
                                   ? pv_memory_pointer(image->process, cell(&table, row, addresses))
                                   : cell(&table, row, offsets);
        }
    }
}

static uint64_t size_of_type(const struct pv_image *image, const char *type)
{
    PV_AUTO(table)
    table = read_table(image->process, exported(image, "gHotSpotVMTypes"),
                       exported(image, "gHotSpotVMTypeEntryArrayStride"), ROW_LIMIT);
    size_t row = find_row(&table, exported(image, "gHotSpotVMTypeEntryTypeNameOffset"), type);
    return row < table.count ? cell(&table, row, exported(image, "gHotSpotVMTypeEntrySizeOffset"))
                             : 0;
}

static bool is_set(const struct pv_image *image, const uint64_t found[FIELD_COUNT],
                   const char *flag)
{
    PV_AUTO(table)
    table =
        read_table(image->process, found[FLAGS], size_of_type(image, FLAG_TYPE), found[FLAG_COUNT]);
    size_t row = find_row(&table, found[FLAG_NAME], flag);
    uint8_t value;
    return row < table.count &&
           PV_MEMORY_GET(image->process, cell(&table, row, found[FLAG_VALUE]), &value) && value;
}

bool pv_hotspot_read(const struct pv_image *image, struct pv_hotspot *vm)
{
    uint64_t found[FIELD_COUNT] = {0};
    read_fields(image, found);
    if (!found[HEAP])
        return false;
    *vm = (struct pv_hotspot){
        .preserves_frame_pointer = is_set(image, found, "PreserveFramePointer"),
    };
    pv_memory_read_some(image->process, found[RELEASE], vm->release, sizeof(vm->release) - 1);
    return true;
}
