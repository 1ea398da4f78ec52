#include "format/pprof/tables.h"

#include <string.h>

#include "base/alloc.h"
#include "format/pprof/protobuf.h"
#include "format/pprof/schema.h"

static void flush(struct pv_pprof_tables *tables)
{
    fwrite(pv_text_string(&tables->entry), 1, pv_text_length(&tables->entry), tables->out);
    pv_text_cut(&tables->entry, 0);
}

uint32_t pv_pprof_tables_string(struct pv_pprof_tables *tables, const char *string)
{
    uint32_t next = pv_intern_count(&tables->strings);
    uint32_t index = pv_intern_add(&tables->strings, string, strlen(string));
    if (index == next) {
        pv_wire_put_string(&tables->entry, PV_PPROF_STRING, string);
        flush(tables);
    }
    return index;
}

static uint32_t index_of_id(struct pv_pprof_tables *tables, pv_string_id id)
{
    return pv_pprof_tables_string(tables, pv_profile_string(tables->profile, id));
}

/* The id of the entry with these fields, which is written if it is new. */
static uint32_t id_of(struct pv_pprof_tables *tables, struct pv_intern *table, uint32_t field,
                      const struct pv_text *fields)
{
    uint32_t next = pv_intern_count(table) + 1;
    uint32_t id = pv_intern_add(table, pv_text_string(fields), pv_text_length(fields)) + 1;
    if (id == next) {
        size_t start = pv_wire_begin(&tables->entry, field);
        pv_wire_put_number(&tables->entry, PV_PPROF_ID, id);
        pv_text_add_bytes(&tables->entry, pv_text_string(fields), pv_text_length(fields));
        pv_wire_end(&tables->entry, start);
        flush(tables);
    }
    return id;
}

/* It says that all is named already, or pprof would look for the file and name frames anew. */
static uint32_t mapping_of(struct pv_pprof_tables *tables, const struct pv_frame *frame)
{
    if (frame->kind == PV_FRAME_MARKER)
        return 0;
    const char *file =
        pv_pprof_mapping_of(frame->kind) ?: pv_profile_string(tables->profile, frame->module);
    PV_AUTO(pv_text) fields = {0};
    pv_wire_put_number(&fields, PV_PPROF_MAPPING_FILE, pv_pprof_tables_string(tables, file));
    pv_wire_put_number(&fields, PV_PPROF_MAPPING_BUILD_ID, index_of_id(tables, frame->build_id));
    for (uint32_t has = PV_PPROF_MAPPING_HAS_FUNCTIONS; has <= PV_PPROF_MAPPING_HAS_INLINED; has++)
        pv_wire_put_number(&fields, has, true);
    return id_of(tables, &tables->mappings, PV_PPROF_MAPPING, &fields);
}

/* With a system name, pprof would take "<module>" for C++, and simplify it to nothing. */
static uint32_t function_of(struct pv_pprof_tables *tables, const struct pv_frame *frame)
{
    PV_AUTO(pv_text) fields = {0};
    pv_wire_put_number(&fields, PV_PPROF_FUNCTION_NAME, index_of_id(tables, frame->name));
    pv_wire_put_number(&fields, PV_PPROF_FUNCTION_FILE, index_of_id(tables, frame->file));
    pv_wire_put_number(&fields, PV_PPROF_FUNCTION_FIRST_LINE, (uint64_t)frame->first_line);
    pv_wire_put_number(&fields, PV_PPROF_FUNCTION_SHORT_FILE,
                       index_of_id(tables, frame->short_file));
    return id_of(tables, &tables->functions, PV_PPROF_FUNCTION, &fields);
}

static uint32_t location_of(struct pv_pprof_tables *tables, const struct pv_frame *frame)
{
    PV_AUTO(pv_text) fields = {0};
    pv_wire_put_number(&fields, PV_PPROF_LOCATION_MAPPING, mapping_of(tables, frame));
    size_t line = pv_wire_begin(&fields, PV_PPROF_LOCATION_LINE);
    pv_wire_put_number(&fields, PV_PPROF_LINE_FUNCTION, function_of(tables, frame));
    pv_wire_put_number(&fields, PV_PPROF_LINE_NUMBER, (uint64_t)pv_view_line(tables->view, frame));
    pv_wire_end(&fields, line);
    return id_of(tables, &tables->locations, PV_PPROF_LOCATION, &fields);
}

/* Receivers drop a sample that has no location. */
static uint32_t location_of_nothing(struct pv_pprof_tables *tables)
{
    PV_AUTO(pv_text) function = {0}, fields = {0};
    pv_wire_put_number(&function, PV_PPROF_FUNCTION_NAME,
                       pv_pprof_tables_string(tables, "[no frames]"));
    size_t line = pv_wire_begin(&fields, PV_PPROF_LOCATION_LINE);
    pv_wire_put_number(&fields, PV_PPROF_LINE_FUNCTION,
                       id_of(tables, &tables->functions, PV_PPROF_FUNCTION, &function));
    pv_wire_end(&fields, line);
    return id_of(tables, &tables->locations, PV_PPROF_LOCATION, &fields);
}

void pv_pprof_tables_put_stack(struct pv_pprof_tables *tables, pv_stack_id stack,
                               struct pv_text *sample)
{
    const struct pv_profile *profile = tables->profile;
    size_t list = pv_wire_begin(sample, PV_PPROF_SAMPLE_LOCATIONS);
    if (!stack)
        pv_wire_put_varint(sample, location_of_nothing(tables));
    for (; stack; stack = profile->stacks.items[stack].caller) {
        pv_frame_id frame = profile->stacks.items[stack].frame;
        if (!tables->location_ids[frame])
            tables->location_ids[frame] = location_of(tables, pv_profile_frame(profile, frame));
        pv_wire_put_varint(sample, tables->location_ids[frame]);
    }
    pv_wire_end(sample, list);
}

void pv_pprof_tables_init(struct pv_pprof_tables *tables, FILE *out,
                          const struct pv_profile *profile, const struct pv_view *view)
{
    *tables = (struct pv_pprof_tables){.out = out, .profile = profile, .view = view};
    tables->location_ids = pv_alloc(pv_intern_count(&profile->frames), sizeof(uint32_t));
    pv_pprof_tables_string(tables, "");
    /* pprof takes the first mapping for the program, and names the profile after it. */
    mapping_of(tables, &(struct pv_frame){.kind = PV_FRAME_PYTHON});
}

void pv_pprof_tables_release(struct pv_pprof_tables *tables)
{
    pv_intern_release(&tables->strings);
    pv_intern_release(&tables->mappings);
    pv_intern_release(&tables->functions);
    pv_intern_release(&tables->locations);
    free(tables->location_ids);
    pv_text_release(&tables->entry);
}
