#include "format/pprof/frames.h"

#include <inttypes.h>
#include <limits.h>

#include "base/alloc.h"
#include "base/text.h"
#include "format/frame_text.h"
#include "format/reader.h"
#include "profile/view/file_kind.h"

struct mapping {
    bool exists;
    pv_string_id file, build_id;
    uint64_t bias; /* turns an address into an offset in the file */
};

static struct pv_error *read_mapping(struct pv_pprof_index *index, uint64_t id,
                                     struct mapping *mapping)
{
    *mapping = (struct mapping){.exists = id != 0};
    if (!id)
        return NULL;
    size_t place;
    PV_TRY(pv_pprof_index_find(&index->mappings, "mapping", id, &place));
    struct pv_cursor entry = index->mappings.entries.items[place];
    PV_TRY(pv_pprof_index_spend(index, entry.left));
    uint64_t numbers[PV_PPROF_MAPPING_BUILD_ID + 1];
    if (!pv_wire_numbers(entry, numbers, PV_COUNT(numbers)))
        return pv_pprof_damage("a mapping is malformed");
    mapping->bias = numbers[PV_PPROF_MAPPING_OFFSET] - numbers[PV_PPROF_MAPPING_START];
    PV_TRY(pv_pprof_index_string(index, numbers[PV_PPROF_MAPPING_FILE], &mapping->file));
    return pv_pprof_index_string(index, numbers[PV_PPROF_MAPPING_BUILD_ID], &mapping->build_id);
}

static int32_t line_number(uint64_t value)
{
    return value <= INT32_MAX ? (int32_t)value : 0;
}

static struct pv_error *read_function(struct pv_pprof_index *index, uint64_t id,
                                      struct pv_frame *frame)
{
    size_t place;
    PV_TRY(pv_pprof_index_find(&index->functions, "function", id, &place));
    struct pv_cursor entry = index->functions.entries.items[place];
    PV_TRY(pv_pprof_index_spend(index, entry.left));
    pv_string_id system_name = 0;
    for (struct pv_wire_field field; pv_wire_next(&entry, &field);) {
        if (field.number == PV_PPROF_FUNCTION_NAME)
            PV_TRY(pv_pprof_index_string(index, field.value, &frame->name));
        else if (field.number == PV_PPROF_FUNCTION_SYSTEM_NAME)
            PV_TRY(pv_pprof_index_string(index, field.value, &system_name));
        else if (field.number == PV_PPROF_FUNCTION_FILE)
            PV_TRY(pv_pprof_index_string(index, field.value, &frame->file));
        else if (field.number == PV_PPROF_FUNCTION_SHORT_FILE)
            PV_TRY(pv_pprof_index_string(index, field.value, &frame->short_file));
        else if (field.number == PV_PPROF_FUNCTION_FIRST_LINE)
            frame->first_line = line_number(field.value);
    }
    frame->name = frame->name ?: system_name;
    return NULL;
}

/* Other tools give a language's code no mapping, or the interpreter's. */
static enum pv_frame_kind kind_of(const struct pv_profile *profile, const struct pv_frame *frame,
                                  const struct mapping *mapping)
{
    const char *library = pv_profile_string(profile, mapping->file);
    const char *file = pv_profile_string(profile, frame->file);
    for (int kind = 0; kind < PV_FRAME_KIND_COUNT; kind++) {
        const char *start = pv_pprof_mapping_of(kind);
        if (start && strncmp(library, start, strlen(start)) == 0)
            return kind;
    }
    if (mapping->exists)
        return pv_file_kind_of_frames(pv_file_kind_of(file));
    return frame->name ? pv_frame_text_guess_kind(pv_profile_string(profile, frame->name), file)
                       : PV_FRAME_NATIVE;
}

static pv_string_id name_address(struct pv_profile *profile, const struct mapping *mapping,
                                 uint64_t address)
{
    const char *library = pv_base_name(pv_profile_string(profile, mapping->file));
    PV_AUTO_FREE char *name =
        *library ? pv_sprintf("%.*s+0x%" PRIx64, NAME_MAX, library, address + mapping->bias)
                 : pv_sprintf("0x%" PRIx64, address);
    return pv_profile_add_string(profile, name);
}

static struct pv_error *add_frame(struct pv_pprof_frames *frames, struct pv_frame frame,
                                  const struct mapping *mapping, uint64_t address)
{
    struct pv_profile *profile = frames->index->profile;
    const pv_string_id texts[] = {frame.name, frame.file, frame.short_file, mapping->file};
    for (size_t i = 0; i < PV_COUNT(texts); i++)
        PV_TRY(pv_pprof_index_spend(frames->index, strlen(pv_profile_string(profile, texts[i]))));
    frame.kind = kind_of(profile, &frame, mapping);
    frame.name = frame.name ?: name_address(profile, mapping, address);
    if (frame.kind == PV_FRAME_NATIVE) {
        frame.module = mapping->file;
        frame.build_id = mapping->build_id;
    } else if (frame.kind == PV_FRAME_KERNEL) {
        frame.module = pv_profile_add_string(profile, PV_KERNEL_MODULE);
    }
    PV_PUSH(&frames->frames, pv_profile_add_frame(profile, &frame));
    return pv_reader_check_limits(profile);
}

static struct pv_error *read_location(struct pv_pprof_frames *frames, size_t place)
{
    struct pv_pprof_index *index = frames->index;
    struct pv_cursor entry = index->locations.entries.items[place];
    uint64_t numbers[PV_PPROF_LOCATION_ADDRESS + 1];
    if (!pv_wire_numbers(entry, numbers, PV_COUNT(numbers)))
        return pv_pprof_damage("a location is malformed");
    uint64_t address = numbers[PV_PPROF_LOCATION_ADDRESS];
    struct mapping mapping;
    PV_TRY(read_mapping(index, numbers[PV_PPROF_LOCATION_MAPPING], &mapping));

    size_t first = frames->frames.count;
    for (struct pv_wire_field field; pv_wire_next(&entry, &field);) {
        uint64_t line[PV_PPROF_LINE_NUMBER + 1];
        if (field.number != PV_PPROF_LOCATION_LINE)
            continue;
        if (!pv_wire_numbers(field.bytes, line, PV_COUNT(line)))
            return pv_pprof_damage("a line is malformed");
        struct pv_frame frame = {.line = line_number(line[PV_PPROF_LINE_NUMBER])};
        if (line[PV_PPROF_LINE_FUNCTION])
            PV_TRY(read_function(index, line[PV_PPROF_LINE_FUNCTION], &frame));
        PV_TRY(add_frame(frames, frame, &mapping, address));
        PV_TRY(pv_reader_check_depth(frames->frames.count - first));
    }
    if (frames->frames.count == first)
        PV_TRY(add_frame(frames, (struct pv_frame){0}, &mapping, address));
    frames->spans[place] = (struct pv_pprof_span){first, frames->frames.count - first};
    return NULL;
}

struct pv_error *pv_pprof_frames_add(struct pv_pprof_frames *frames, struct pv_cursor list)
{
    const struct pv_pprof_table *locations = &frames->index->locations;
    if (!frames->spans)
        frames->spans = pv_alloc(locations->entries.count, sizeof(*frames->spans));
    size_t before = frames->path.count;
    for (uint64_t id; pv_cursor_varint(&list, &id);) {
        size_t place;
        PV_TRY(pv_pprof_index_find(locations, "location", id, &place));
        if (frames->spans[place].count == 0)
            PV_TRY(read_location(frames, place));
        struct pv_pprof_span span = frames->spans[place];
        for (uint32_t i = 0; i < span.count; i++)
            PV_PUSH(&frames->path, frames->frames.items[span.first + i]);
        PV_TRY(pv_reader_check_depth(frames->path.count));
    }
    if (list.left)
        return pv_pprof_damage("a list of locations is malformed");
    return pv_pprof_index_spend(frames->index, frames->path.count - before);
}

pv_stack_id pv_pprof_frames_take_stack(struct pv_pprof_frames *frames)
{
    pv_stack_id stack = 0;
    while (frames->path.count)
        stack = pv_profile_add_stack(frames->index->profile, stack,
                                     frames->path.items[--frames->path.count]);
    return stack;
}

void pv_pprof_frames_release(struct pv_pprof_frames *frames)
{
    free(frames->spans);
    PV_ARRAY_RELEASE(&frames->frames);
    PV_ARRAY_RELEASE(&frames->path);
}
