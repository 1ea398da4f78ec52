#include "format/pprof/index.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "format/reader.h"

enum {
    MOST_ENTRIES = 10000000, /* in each table, at 16 bytes each */
    /* Real files spend up to about 10 times their size, on the names of their locations. */
    MOST_EXPANSION = 32,
    FREE_EXPANSION = 64 << 20,
};

struct pv_error *pv_pprof_damage(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    PV_AUTO_FREE char *cause = pv_vsprintf(format, arguments);
    va_end(arguments);
    return pv_error_remedy(pv_error_new(PV_MALFORMED, "its pprof data is damaged: %s", cause),
                           "copy or write the file again");
}

static struct pv_error *add_entry(struct pv_pprof_table *table, const char *what,
                                  struct pv_cursor entry)
{
    uint64_t numbers[PV_PPROF_ID + 1];
    if (!pv_wire_numbers(entry, numbers, PV_COUNT(numbers)) || !numbers[PV_PPROF_ID])
        return pv_pprof_damage("a %s is malformed, or has no id", what);
    uint64_t id = numbers[PV_PPROF_ID];
    /* Once one is out of step, all go by the map. */
    if (table->places.count == 0 && id != table->entries.count + 1)
        for (size_t i = 0; i < table->entries.count; i++)
            *pv_map_slot(&table->places, i + 1) = i;
    if (table->places.count || id != table->entries.count + 1) {
        if (pv_map_find(&table->places, id))
            return pv_pprof_damage("two %ss have the id %" PRIu64, what, id);
        *pv_map_slot(&table->places, id) = table->entries.count;
    }
    PV_PUSH(&table->entries, entry);
    return NULL;
}

struct pv_error *pv_pprof_index_find(const struct pv_pprof_table *table, const char *what,
                                     uint64_t id, size_t *place)
{
    *place = id - 1;
    if (table->places.count) {
        const uint64_t *found = pv_map_find(&table->places, id);
        *place = found ? *found : SIZE_MAX;
    }
    return *place < table->entries.count ? NULL : pv_pprof_damage("it lacks %s %" PRIu64, what, id);
}

static struct pv_error *add_field(struct pv_pprof_index *index, struct pv_wire_field field)
{
    switch (field.number) {
    case PV_PPROF_SAMPLE_TYPE:
        PV_PUSH(&index->types, field.bytes);
        return NULL;
    case PV_PPROF_MAPPING:
        return add_entry(&index->mappings, "mapping", field.bytes);
    case PV_PPROF_LOCATION:
        return add_entry(&index->locations, "location", field.bytes);
    case PV_PPROF_FUNCTION:
        return add_entry(&index->functions, "function", field.bytes);
    case PV_PPROF_STRING:
        PV_PUSH(&index->strings, field.bytes);
        return NULL;
    case PV_PPROF_PERIOD_TYPE:
        index->period_type = field.bytes;
        return NULL;
    case PV_PPROF_COMMENT:
        for (uint64_t comment;
             index->comments.count <= MOST_ENTRIES && pv_cursor_varint(&field.bytes, &comment);)
            PV_PUSH(&index->comments, comment);
        return NULL;
    default:
        if (field.number < PV_COUNT(index->numbers))
            index->numbers[field.number] = field.value;
        return NULL;
    }
}

static bool is_past_limit(const struct pv_pprof_index *index)
{
    return index->types.count > MOST_ENTRIES || index->strings.count > MOST_ENTRIES ||
           index->comments.count > MOST_ENTRIES || index->mappings.entries.count > MOST_ENTRIES ||
           index->locations.entries.count > MOST_ENTRIES ||
           index->functions.entries.count > MOST_ENTRIES;
}

struct pv_error *pv_pprof_index_init(struct pv_pprof_index *index, struct pv_cursor message,
                                     struct pv_profile *profile)
{
    *index = (struct pv_pprof_index){
        .profile = profile,
        .message = message,
        .allowance = FREE_EXPANSION + (uint64_t)message.left * MOST_EXPANSION,
    };
    for (struct pv_wire_field field; pv_wire_next(&message, &field);) {
        PV_TRY(add_field(index, field));
        if (is_past_limit(index))
            return pv_error_new(PV_MALFORMED, "it is past the limit of %d entries in a table",
                                MOST_ENTRIES);
    }
    if (message.left)
        return pv_pprof_damage("the field at byte %zu is malformed or cut short",
                               index->message.left - message.left);
    if (index->strings.count == 0 || index->strings.items[0].left)
        return pv_pprof_damage("its strings do not start with the empty one");
    index->string_ids = pv_alloc(index->strings.count, sizeof(*index->string_ids));
    return NULL;
}

static void release_table(struct pv_pprof_table *table)
{
    PV_ARRAY_RELEASE(&table->entries);
    pv_map_release(&table->places);
}

void pv_pprof_index_release(struct pv_pprof_index *index)
{
    PV_ARRAY_RELEASE(&index->types);
    PV_ARRAY_RELEASE(&index->strings);
    release_table(&index->mappings);
    release_table(&index->locations);
    release_table(&index->functions);
    PV_ARRAY_RELEASE(&index->comments);
    free(index->string_ids);
}

struct pv_error *pv_pprof_index_string(struct pv_pprof_index *index, uint64_t number,
                                       pv_string_id *id)
{
    *id = 0;
    if (number >= index->strings.count)
        return pv_pprof_damage("it lacks string %" PRIu64, number);
    if (number && !index->string_ids[number])
        index->string_ids[number] = pv_reader_string(index->profile, index->strings.items[number]);
    *id = index->string_ids[number];
    return NULL;
}

struct pv_error *pv_pprof_index_spend(struct pv_pprof_index *index, uint64_t size)
{
    if (size > index->allowance)
        return pv_error_new(PV_MALFORMED,
                            "its names and inlined frames are past the limit of %d times its size",
                            MOST_EXPANSION);
    index->allowance -= size;
    return NULL;
}
