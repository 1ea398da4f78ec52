/* Reads the files, functions and stacks of an HTML report. */
#include "format/html/decoder.h"
#include "profile/view/file_kind.h"

enum function_member {
    NAME,
    PLACE,
    SHORT,
    FILE_NUMBER,
    LIBRARY,
    KIND,
    LINE,
    ORIGIN,
    MEMBER_COUNT
};

static const char *const function_keys[MEMBER_COUNT] = {"name",    "place", "short", "file",
                                                        "library", "kind",  "line",  "origin"};

struct tables {
    struct pv_html_decoder *decoder;
    struct pv_html_ids files, libraries, sites;
    struct pv_map javascript_files;
    PV_ARRAY(struct pv_frame) functions;
};

static void tables_release(struct tables *tables)
{
    PV_ARRAY_RELEASE(&tables->files.ids);
    PV_ARRAY_RELEASE(&tables->libraries.ids);
    PV_ARRAY_RELEASE(&tables->sites.ids);
    pv_map_release(&tables->javascript_files);
    PV_ARRAY_RELEASE(&tables->functions);
}

static struct pv_error *read_files(struct tables *tables)
{
    struct pv_profile *profile = tables->decoder->profile;
    PV_AUTO(pv_map) with_text = {0};
    struct pv_cursor items = pv_json_lookup_items(tables->decoder->members[PV_HTML_FILES]);
    for (struct pv_cursor item; (item = pv_json_lookup_next(&items)).left;) {
        struct pv_source_file source = {0};
        source.file = pv_reader_json_string(profile, pv_json_lookup_member(item, "path"));
        source.text = pv_reader_json_string(profile, pv_json_lookup_member(item, "text"));
        if (source.text && (*pv_map_slot(&with_text, source.file))++ == 0)
            PV_PUSH(&profile->sources, source);
        if (tables->decoder->version < 2 &&
            pv_file_kind_of(pv_profile_string(profile, source.file)) == PV_FILE_JAVASCRIPT)
            *pv_map_slot(&tables->javascript_files, source.file) = true;
        PV_PUSH(&tables->files.ids, source.file);
        PV_TRY(pv_html_check_rows(tables->files.ids.count));
    }
    return NULL;
}

static struct pv_error *read_libraries(struct tables *tables)
{
    struct pv_cursor items = pv_json_lookup_items(tables->decoder->members[PV_HTML_LIBRARIES]);
    for (struct pv_cursor item; (item = pv_json_lookup_next(&items)).left;) {
        PV_PUSH(&tables->libraries.ids, pv_reader_json_string(tables->decoder->profile, item));
        PV_TRY(pv_html_check_rows(tables->libraries.ids.count));
    }
    return NULL;
}

/* Version 1 has no kinds, but origins follow from them. Of the code that pitviper's engines name,
 * only Java's has no file. */
static enum pv_frame_kind kind_by_origin(const struct tables *tables, struct pv_cursor origin,
                                         pv_string_id file)
{
    if (pv_json_lookup_equals(origin, "native"))
        return PV_FRAME_NATIVE;
    if (pv_json_lookup_equals(origin, "kernel"))
        return PV_FRAME_KERNEL;
    if (pv_json_lookup_equals(origin, "marker"))
        return PV_FRAME_MARKER;
    if (pv_map_find(&tables->javascript_files, file))
        return PV_FRAME_JAVASCRIPT;
    return !file && tables->decoder->profile->run.engine ? PV_FRAME_JAVA : PV_FRAME_PYTHON;
}

static struct pv_frame read_function(struct tables *tables, struct pv_cursor object)
{
    struct pv_html_decoder *decoder = tables->decoder;
    struct pv_cursor members[MEMBER_COUNT];
    pv_json_lookup_members(object, function_keys, MEMBER_COUNT, members);
    struct pv_frame frame = {.name = pv_reader_json_string(decoder->profile, members[NAME])};
    frame.file = pv_html_id(decoder, members[FILE_NUMBER], &tables->files);
    frame.first_line = (int32_t)pv_html_number(decoder, members[LINE], INT32_MAX);
    pv_string_id place =
        pv_reader_json_string(decoder->profile, members[members[SHORT].left ? SHORT : PLACE]);
    frame.short_file = frame.file ? place : 0;
    if (decoder->version < 2) {
        frame.kind = kind_by_origin(tables, members[ORIGIN], frame.file);
        frame.module = frame.file ? 0 : place;
        return frame;
    }
    uint64_t kind = PV_FRAME_PYTHON;
    pv_json_lookup_uint(members[KIND], &kind);
    frame.kind = kind < PV_FRAME_KIND_COUNT ? (uint16_t)kind : PV_FRAME_NATIVE;
    if (members[LIBRARY].left)
        frame.module = pv_html_id(decoder, members[LIBRARY], &tables->libraries);
    return frame;
}

static struct pv_error *read_functions(struct tables *tables)
{
    struct pv_html_decoder *decoder = tables->decoder;
    struct pv_cursor items = pv_json_lookup_items(decoder->members[PV_HTML_FUNCTIONS]);
    for (struct pv_cursor item; !decoder->is_bad && (item = pv_json_lookup_next(&items)).left;) {
        PV_PUSH(&tables->functions, read_function(tables, item));
        PV_TRY(pv_html_check_rows(tables->functions.count));
    }
    return NULL;
}

static struct pv_error *read_sites(struct tables *tables)
{
    struct pv_html_decoder *decoder = tables->decoder;
    struct pv_cursor functions = pv_html_column(decoder->members[PV_HTML_SITES], "function");
    struct pv_cursor lines = pv_html_column(decoder->members[PV_HTML_SITES], "line");
    for (struct pv_cursor item; (item = pv_json_lookup_next(&functions)).left;) {
        uint64_t number = pv_html_number(decoder, item, UINT32_MAX);
        decoder->is_bad |= number >= tables->functions.count;
        if (decoder->is_bad)
            break;
        struct pv_frame frame = tables->functions.items[number];
        frame.line = (int32_t)pv_html_number(decoder, pv_json_lookup_next(&lines), INT32_MAX);
        PV_PUSH(&tables->sites.ids, pv_profile_add_frame(decoder->profile, &frame));
        PV_TRY(pv_html_check_rows(tables->sites.ids.count));
    }
    return NULL;
}

/* Each stack is on top of the last one that was a frame shorter. */
static struct pv_error *read_stacks(struct tables *tables)
{
    struct pv_html_decoder *decoder = tables->decoder;
    struct pv_cursor depths = pv_html_column(decoder->members[PV_HTML_STACKS], "depth");
    struct pv_cursor sites = pv_html_column(decoder->members[PV_HTML_STACKS], "site");
    PV_AUTO_ARRAY PV_ARRAY(pv_stack_id) by_depth = {0};
    for (struct pv_cursor item; !decoder->is_bad && (item = pv_json_lookup_next(&depths)).left;) {
        size_t depth = pv_html_number(decoder, item, by_depth.count);
        struct pv_cursor site = pv_json_lookup_next(&sites);
        pv_stack_id stack = depth
                                ? pv_profile_add_stack(decoder->profile, by_depth.items[depth - 1],
                                                       pv_html_id(decoder, site, &tables->sites))
                                : 0;
        by_depth.count = depth;
        PV_PUSH(&by_depth, stack);
        PV_PUSH(&decoder->stacks.ids, stack);
        PV_TRY(pv_reader_check_depth(depth));
        PV_TRY(pv_reader_check_limits(decoder->profile));
    }
    decoder->is_bad |= decoder->stacks.ids.count == 0;
    return NULL;
}

struct pv_error *pv_html_decode_stacks(struct pv_html_decoder *decoder)
{
    PV_AUTO(tables) tables = {.decoder = decoder};
    PV_TRY(read_files(&tables));
    PV_TRY(read_libraries(&tables));
    PV_TRY(read_functions(&tables));
    PV_TRY(read_sites(&tables));
    return read_stacks(&tables);
}
