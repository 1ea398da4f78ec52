/* Reads the summaries of --memory in an HTML report. */
#include "format/html/decoder.h"

static void read_types(struct pv_html_decoder *decoder, struct pv_cursor object,
                       struct pv_memory_summary *summary)
{
    struct pv_cursor types = pv_html_column(object, "types");
    for (struct pv_cursor type;
         summary->type_count < PV_MOST_GROWN_TYPES && (type = pv_json_lookup_next(&types)).left;) {
        struct pv_cursor count = pv_json_lookup_member(type, "count");
        int64_t sign = pv_cursor_literal(&count, "-") ? -1 : 1;
        summary->types[summary->type_count++] = (struct pv_grown_type){
            pv_reader_json_string(decoder->profile, pv_json_lookup_member(type, "name")),
            sign * (int64_t)pv_html_number(decoder, count, PV_LARGEST_TYPE_GROWTH - (sign > 0)),
            pv_html_number_at(decoder, type, "bytes", PV_LARGEST_TYPE_GROWTH)};
    }
}

struct pv_error *pv_html_decode_memory(struct pv_html_decoder *decoder)
{
    struct pv_cursor items = pv_html_column(decoder->members[PV_HTML_MEMORY], "summaries");
    for (struct pv_cursor item; !decoder->is_bad && (item = pv_json_lookup_next(&items)).left;) {
        struct pv_memory_summary summary = {
            .process =
                pv_html_id(decoder, pv_json_lookup_member(item, "process"), &decoder->processes),
            .limitation =
                pv_reader_json_string(decoder->profile, pv_json_lookup_member(item, "limitation")),
            .is_of_peak = (uint16_t)pv_html_number_at(decoder, item, "isOfPeak", 1),
            .kill = (uint16_t)pv_html_number_at(decoder, item, "kill", PV_OOM_KILL_CERTAIN),
            .limit = pv_html_number_at(decoder, item, "limit", UINT64_MAX),
            .counted_span =
                PV_MILLISECOND * (int64_t)pv_html_number_at(decoder, item, "milliseconds",
                                                            PV_LONGEST_RUN / PV_MILLISECOND),
        };
        read_types(decoder, item, &summary);
        PV_PUSH(&decoder->profile->memory, summary);
        PV_TRY(pv_reader_check_limits(decoder->profile));
    }
    return NULL;
}
