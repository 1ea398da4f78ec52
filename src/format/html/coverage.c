#include "format/html/coverage.h"

#include "format/html/tables.h"

static int64_t bin_of(const struct pv_profile *profile, struct pv_interval interval)
{
    int64_t time = PV_MAX(pv_interval_middle(interval) - profile->run.started, 0);
    return profile->bins.width ? time / profile->bins.width : 0;
}

void pv_html_put_coverage(struct pv_json_writer *json, const struct pv_profile *profile)
{
    const struct pv_interval *intervals = profile->coverage.intervals.items;
    size_t count = profile->coverage.intervals.count;
    if (!count)
        return;
    pv_json_begin_object(json, "coverage");
    pv_json_put_uint(json, "unread", profile->coverage.unread);
    PV_JSON_COLUMN(json, "from", count, intervals[i].from / PV_MILLISECOND);
    PV_JSON_COLUMN(json, "to", count, intervals[i].to / PV_MILLISECOND);
    PV_JSON_COLUMN(json, "bin", count, bin_of(profile, intervals[i]));
    pv_json_end_object(json);
}

struct pv_error *pv_html_decode_coverage(struct pv_html_decoder *decoder)
{
    struct pv_cursor table = decoder->members[PV_HTML_COVERAGE];
    struct pv_coverage *coverage = &decoder->profile->coverage;
    int64_t started = decoder->profile->run.started;
    if (!table.left)
        return NULL;
    decoder->is_bad |= started <= 0;
    uint64_t latest = (uint64_t)(PV_MAX(started, 0) + PV_LONGEST_RUN) / PV_MILLISECOND;
    coverage->unread = pv_html_number_at(decoder, table, "unread", UINT32_MAX);
    struct pv_cursor starts = pv_html_column(table, "from"), ends = pv_html_column(table, "to");
    int64_t earliest = PV_MAX(started - PV_LONGEST_RUN, 0);
    for (struct pv_cursor item; !decoder->is_bad && (item = pv_json_lookup_next(&starts)).left;) {
        struct pv_interval interval;
        interval.from = PV_MILLISECOND * (int64_t)pv_html_number(decoder, item, latest);
        interval.to =
            PV_MILLISECOND * (int64_t)pv_html_number(decoder, pv_json_lookup_next(&ends), latest);
        decoder->is_bad |= interval.from < earliest || interval.to < interval.from;
        earliest = interval.from;
        PV_PUSH(&coverage->intervals, interval);
        PV_TRY(pv_html_check_rows(coverage->intervals.count));
    }
    decoder->is_bad |= pv_coverage_sums(coverage).sampled > PV_LONGEST_RUN;
    return NULL;
}
