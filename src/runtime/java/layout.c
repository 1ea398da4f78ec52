#include "runtime/java/layout.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/map.h"
#include "target/memory/snapshot.h"

enum {
    ROW_LIMIT = 4096, /* each table has about a thousand */
    STRIDE_LIMIT = 128,
    NAME_SIZE = 80,
    ALIAS_LIMIT = 3,
};

static const struct member {
    size_t offset;
    bool is_needed;
    const char *names[ALIAS_LIMIT];
} members[] = {
#define NEEDED(member, ...) {offsetof(struct pv_java_layout, member), true, {__VA_ARGS__}},
#define OPTIONAL(member, ...) {offsetof(struct pv_java_layout, member), false, {__VA_ARGS__}},
    PV_JAVA_FIELDS(NEEDED, OPTIONAL)};

struct reading {
    const struct pv_image *image;
    struct pv_java_layout *layout;
    struct pv_map wanted; /* members, by the hash of a name */
    /* The thousands of names lie in some dozens of pages, which this caches. */
    struct pv_snapshot names;
    struct pv_prefetch_set no_prefetch;
    PV_ARRAY(uint8_t) table; /* it may go on past the array's end */
    size_t stride, count;
};

static void reading_release(struct reading *reading)
{
    pv_map_release(&reading->wanted);
    pv_snapshot_release(&reading->names);
    pv_prefetch_set_release(&reading->no_prefetch);
    PV_ARRAY_RELEASE(&reading->table);
}

static uint64_t *value_of(struct pv_java_layout *layout, const struct member *member)
{
    return (uint64_t *)((char *)layout + member->offset);
}

static uint64_t hash_name(const char *name)
{
    return pv_hash_bytes(name, strlen(name), 0);
}

static void take(struct reading *reading, const char *name, uint64_t value)
{
    const struct member *member = pv_map_pointer(&reading->wanted, hash_name(name));
    if (member)
        *value_of(reading->layout, member) = value;
}

static uint64_t exported(const struct reading *reading, const char *name)
{
    return pv_memory_pointer(reading->image->process,
                             pv_image_dynamic_symbol(reading->image, name));
}

static void read_table(struct reading *reading, pv_address start, uint64_t stride, uint64_t count)
{
    reading->count = 0;
    if (!start || !stride || stride > STRIDE_LIMIT)
        return;
    size_t size = PV_MIN(count, (uint64_t)ROW_LIMIT) * stride;
    reading->stride = stride;
    reading->count = pv_memory_read_some(reading->image->process, start,
                                         PV_RESERVE(&reading->table, size), size) /
                     stride;
}

static uint64_t cell(const struct reading *reading, size_t row, uint64_t column)
{
    uint64_t word = 0;
    PV_CURSOR_GET_AT(pv_cursor_over(reading->table.items + row * reading->stride, reading->stride),
                     column, &word);
    return word;
}

/* False at the row that ends the table. */
static bool read_name(struct reading *reading, size_t row, uint64_t column, char name[NAME_SIZE])
{
    pv_address text = row < reading->count ? cell(reading, row, column) : 0;
    if (!text || !pv_snapshot_read(&reading->names, text, name, NAME_SIZE - 1))
        name[0] = 0;
    name[NAME_SIZE - 1] = 0;
    return text != 0;
}

static void read_fields(struct reading *reading)
{
    read_table(reading, exported(reading, PV_JAVA_MARKER),
               exported(reading, "gHotSpotVMStructEntryArrayStride"), ROW_LIMIT);
    uint64_t types = exported(reading, "gHotSpotVMStructEntryTypeNameOffset");
    uint64_t names = exported(reading, "gHotSpotVMStructEntryFieldNameOffset");
    uint64_t offsets = exported(reading, "gHotSpotVMStructEntryOffsetOffset");
    uint64_t addresses = exported(reading, "gHotSpotVMStructEntryAddressOffset");
    char type[NAME_SIZE], field[NAME_SIZE], name[2 * NAME_SIZE + 1];
    for (size_t row = 0; read_name(reading, row, names, field); row++) {
        if (!row || cell(reading, row, types) != cell(reading, row - 1, types))
            read_name(reading, row, types, type);
        snprintf(name, sizeof(name), "%s::%s", type, field);
        take(reading, name, cell(reading, row, addresses) ?: cell(reading, row, offsets));
    }
}

static void read_named_rows(struct reading *reading, uint64_t names, uint64_t values)
{
    char name[NAME_SIZE];
    for (size_t row = 0; read_name(reading, row, names, name); row++)
        take(reading, name, cell(reading, row, values));
}

bool pv_java_layout_read(const struct pv_image *image, struct pv_java_layout *layout)
{
    PV_AUTO(reading) reading = {image, layout, .stride = 0};
    for (const struct member *member = members; member < members + PV_COUNT(members); member++) {
        *value_of(layout, member) = PV_JAVA_ABSENT;
        for (size_t i = 0; i < ALIAS_LIMIT && member->names[i]; i++)
            pv_map_set_pointer(&reading.wanted, hash_name(member->names[i]), member);
    }
    pv_snapshot_take(&reading.names, image->process, &reading.no_prefetch);
    read_fields(&reading);

    read_table(&reading, exported(&reading, "gHotSpotVMTypes"),
               exported(&reading, "gHotSpotVMTypeEntryArrayStride"), ROW_LIMIT);
    read_named_rows(&reading, exported(&reading, "gHotSpotVMTypeEntryTypeNameOffset"),
                    exported(&reading, "gHotSpotVMTypeEntrySizeOffset"));

    read_table(&reading, pv_memory_pointer(image->process, layout->flags), layout->flag_size,
               pv_memory_pointer(image->process, layout->flag_count));
    read_named_rows(&reading, layout->flag_name, layout->flag_value);

    for (const struct member *member = members; member < members + PV_COUNT(members); member++)
        if (member->is_needed && !pv_java_has(*value_of(layout, member)))
            return false;
    return true;
}

bool pv_java_flag_is_on(struct pv_process *process, uint64_t flag)
{
    uint8_t value;
    return pv_java_has(flag) && PV_MEMORY_GET(process, flag, &value) && value;
}
