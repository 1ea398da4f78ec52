/* Reads the counts and values of an HTML report, when they fell, and the readings of memory. */
#include <math.h>

#include "base/log.h"
#include "format/html/labels.h"
#include "profile/model/values.h"

#define NOT_ADDED UINT32_MAX

/* The columns of one type of value. */
struct series {
    pv_value_id type;
    uint64_t scale;
    struct pv_cursor amounts; /* by total */
    struct pv_cursor cells;
    const char *cell_key;
};

/* It is added to the profile once it has an amount, so a range of time leaves no empty ones. */
struct row {
    struct pv_total total;
    uint32_t index;
    uint64_t count, waits; /* of all its samples */
    uint64_t added;        /* of that count */
};

struct counts {
    struct pv_html_decoder *decoder;
    PV_ARRAY(struct row) rows;
    struct pv_html_ids links, label_sets;
    int64_t width; /* of a bin */
    bool is_clipped;
};

static void counts_release(struct counts *counts)
{
    PV_ARRAY_RELEASE(&counts->rows);
    PV_ARRAY_RELEASE(&counts->links.ids);
    PV_ARRAY_RELEASE(&counts->label_sets.ids);
}

static struct pv_error *read_rows(struct counts *counts)
{
    struct pv_html_decoder *decoder = counts->decoder;
    struct pv_cursor table = decoder->members[PV_HTML_TOTALS];
    struct pv_cursor threads = pv_html_column(table, "thread");
    struct pv_cursor stacks = pv_html_column(table, "stack");
    struct pv_cursor states = pv_html_column(table, "state");
    struct pv_cursor categories = pv_html_column(table, "category");
    decoder->is_bad |= !threads.left;
    for (struct pv_cursor item; !decoder->is_bad && (item = pv_json_lookup_next(&threads)).left;) {
        struct pv_total total = {.thread = pv_html_id(decoder, item, &decoder->threads)};
        total.stack = pv_html_id(decoder, pv_json_lookup_next(&stacks), &decoder->stacks);
        total.state =
            pv_html_number(decoder, pv_json_lookup_next(&states), UINT16_MAX) & PV_SAMPLE_ANY_STATE;
        uint64_t category = pv_html_number(decoder, pv_json_lookup_next(&categories), UINT16_MAX);
        total.category = category < PV_CATEGORY_COUNT ? (uint16_t)category : PV_CATEGORY_UNKNOWN;
        PV_PUSH(&counts->rows, (struct row){total, .index = NOT_ADDED});
        PV_TRY(pv_html_check_rows(counts->rows.count));
    }
    return NULL;
}

static struct pv_error *read_links(struct pv_html_decoder *decoder, struct pv_html_ids *links)
{
    struct pv_cursor table = pv_json_lookup_member(decoder->members[PV_HTML_WAITS], "links");
    struct pv_cursor threads = pv_html_column(table, "thread"),
                     stacks = pv_html_column(table, "stack");
    PV_PUSH(&links->ids, 0);
    for (struct pv_cursor item; !decoder->is_bad && (item = pv_json_lookup_next(&threads)).left;) {
        uint64_t thread = pv_html_number(decoder, item, decoder->threads.ids.count);
        struct pv_link link = {thread ? decoder->threads.ids.items[thread - 1] : PV_NO_THREAD,
                               pv_html_id(decoder, pv_json_lookup_next(&stacks), &decoder->stacks)};
        PV_PUSH(&links->ids, pv_profile_add_link(decoder->profile, link));
        PV_TRY(pv_html_check_rows(links->ids.count));
    }
    return NULL;
}

static struct pv_error *read_waits(struct counts *counts)
{
    struct pv_html_decoder *decoder = counts->decoder;
    if (!decoder->members[PV_HTML_WAITS].left)
        return NULL;
    PV_TRY(read_links(decoder, &counts->links));
    struct pv_cursor table = pv_json_lookup_member(decoder->members[PV_HTML_WAITS], "totals");
    struct pv_cursor links = pv_html_column(table, "link"), waits = pv_html_column(table, "waits");
    struct pv_cursor samples = pv_html_column(decoder->members[PV_HTML_TOTALS], "count");
    PV_EACH (row, &counts->rows) {
        row->total.link = pv_html_id(decoder, pv_json_lookup_next(&links), &counts->links);
        row->waits = pv_html_number(decoder, pv_json_lookup_next(&waits), UINT64_MAX);
        row->count = pv_html_number(decoder, pv_json_lookup_next(&samples), INT64_MAX);
    }
    return NULL;
}

static struct pv_error *read_labels(struct counts *counts)
{
    struct pv_html_decoder *decoder = counts->decoder;
    struct pv_cursor sets;
    if (!decoder->members[PV_HTML_LABELS].left)
        return NULL;
    PV_TRY(pv_html_decode_labels(decoder, &counts->label_sets, &sets));
    PV_EACH (row, &counts->rows)
        row->total.labels = pv_html_id(decoder, pv_json_lookup_next(&sets), &counts->label_sets);
    return NULL;
}

/* The page does not tell when they fell, so a range of time gets its share. */
static uint64_t waits_added(const struct row *row)
{
    if (row->added >= row->count)
        return row->added ? row->waits : 0;
    return (uint64_t)((unsigned __int128)row->waits * row->added / row->count);
}

static uint64_t take_amount(struct counts *counts, const struct series *series,
                            struct pv_cursor *column)
{
    return series->scale *
           pv_html_number(counts->decoder, pv_json_lookup_next(column), INT64_MAX / series->scale);
}

static void add_amount(struct pv_profile *profile, struct row *row, struct pv_value value)
{
    row->total.count = value.type == PV_VALUE_SAMPLES ? value.amount : 0;
    uint64_t waits = waits_added(row);
    row->added = pv_count_add(row->added, row->total.count);
    row->total.waits = waits_added(row) - waits;
    row->index = pv_profile_add_total(profile, &row->total);
    pv_values_add(profile, row->index, value);
}

static struct pv_error *read_amounts(struct counts *counts, const struct series *series)
{
    struct pv_cursor amounts = series->amounts;
    PV_EACH (row, &counts->rows) {
        struct pv_value value = {series->type, take_amount(counts, series, &amounts)};
        if (value.amount)
            add_amount(counts->decoder->profile, row, value);
    }
    return pv_reader_check_limits(counts->decoder->profile);
}

/* A bin is in the range of time if its middle is. */
static struct pv_error *read_cells(struct counts *counts, const struct series *series)
{
    struct pv_html_decoder *decoder = counts->decoder;
    struct pv_profile *profile = decoder->profile;
    struct pv_span span = decoder->reading->span;
    struct pv_cursor totals = pv_html_column(series->cells, "total");
    struct pv_cursor bins = pv_html_column(series->cells, "bin");
    struct pv_cursor amounts = pv_html_column(series->cells, series->cell_key);
    for (struct pv_cursor item; (item = pv_json_lookup_next(&totals)).left;) {
        uint64_t number = pv_html_number(decoder, item, UINT32_MAX);
        uint64_t bin = pv_html_number(decoder, pv_json_lookup_next(&bins),
                                      (uint64_t)(PV_LONGEST_RUN / counts->width));
        struct pv_value value = {series->type, take_amount(counts, series, &amounts)};
        decoder->is_bad |= number >= counts->rows.count;
        if (decoder->is_bad)
            break;
        int64_t time = (int64_t)bin * counts->width + counts->width / 2;
        if (!value.amount || time < span.from || time >= span.to)
            continue;
        struct row *row = &counts->rows.items[number];
        if (counts->is_clipped)
            add_amount(profile, row, value);
        if (profile->detail == PV_DETAIL_BINS && row->index != NOT_ADDED)
            pv_histogram_add(
                &profile->bins, time,
                (struct pv_cell){row->index, .type = (uint16_t)value.type, .amount = value.amount});
    }
    return pv_reader_check_limits(profile);
}

static struct pv_error *read_series(struct counts *counts, struct series series)
{
    struct pv_html_decoder *decoder = counts->decoder;
    if (!counts->is_clipped && !decoder->is_bad)
        PV_TRY(read_amounts(counts, &series));
    bool needs_cells = counts->is_clipped || decoder->profile->detail == PV_DETAIL_BINS;
    return needs_cells && decoder->reading->has_bins ? read_cells(counts, &series) : NULL;
}

static struct pv_error *read_value(struct counts *counts, struct pv_cursor object)
{
    struct pv_profile *profile = counts->decoder->profile;
    PV_AUTO(pv_text) name = {0};
    PV_AUTO(pv_text) unit = {0};
    pv_json_lookup_text(pv_json_lookup_member(object, "name"), &name);
    pv_json_lookup_text(pv_json_lookup_member(object, "unit"), &unit);
    pv_value_id type = pv_values_define(profile, pv_text_string(&name), pv_text_string(&unit));
    counts->decoder->is_bad |= type == PV_VALUE_SAMPLES;
    if (pv_json_lookup_is_true(pv_json_lookup_member(object, "isShown")))
        profile->shown_value = type;
    return read_series(counts, (struct series){type, 1, pv_html_column(object, "amounts"),
                                               pv_json_lookup_member(object, "cells"), "count"});
}

/* Version 1 has KiB of memory growth beside the counts, all 0 if it was not measured. */
static struct pv_error *read_growth(struct counts *counts)
{
    const struct pv_cursor *members = counts->decoder->members;
    struct pv_cursor amounts = pv_html_column(members[PV_HTML_TOTALS], "growth"), rest = amounts;
    uint64_t amount = 0;
    while (!amount && pv_json_lookup_uint(pv_json_lookup_next(&rest), &amount))
        continue;
    if (!amount)
        return NULL;
    pv_value_id type = pv_values_define(counts->decoder->profile, PV_MEMORY_GROWTH, "bytes");
    return read_series(counts,
                       (struct series){type, 1024, amounts, members[PV_HTML_CELLS], "growth"});
}

static struct pv_error *read_values(struct counts *counts)
{
    struct pv_html_decoder *decoder = counts->decoder;
    if (decoder->version < 2)
        return read_growth(counts);
    struct pv_cursor items = pv_json_lookup_items(decoder->members[PV_HTML_VALUES]);
    for (struct pv_cursor item; !decoder->is_bad && (item = pv_json_lookup_next(&items)).left;)
        PV_TRY(read_value(counts, item));
    return NULL;
}

static struct pv_error *read_resident(struct pv_html_decoder *decoder)
{
    struct pv_cursor table = decoder->members[PV_HTML_RESIDENT];
    struct pv_cursor processes = pv_html_column(table, "process");
    struct pv_cursor times = pv_html_column(table, "milliseconds");
    struct pv_cursor sizes = pv_html_column(table, "kibibytes");
    for (struct pv_cursor item;
         !decoder->is_bad && (item = pv_json_lookup_next(&processes)).left;) {
        struct pv_resident reading = {.process = pv_html_id(decoder, item, &decoder->processes)};
        reading.time =
            PV_MILLISECOND * (int64_t)pv_html_number(decoder, pv_json_lookup_next(&times),
                                                     PV_LONGEST_RUN / PV_MILLISECOND);
        reading.bytes =
            1024 * pv_html_number(decoder, pv_json_lookup_next(&sizes), UINT64_MAX / 1024);
        PV_PUSH(&decoder->profile->resident, reading);
        PV_TRY(pv_html_check_rows(decoder->profile->resident.count));
    }
    return NULL;
}

static bool splits_a_bin(const struct counts *counts, int64_t time)
{
    return time > 0 && time < pv_profile_extent(counts->decoder->profile) && time % counts->width;
}

/* To the edge of a bin that leaves the same bins' middles on each side. */
static void round_to_bin(int64_t *time, int64_t width)
{
    if (*time > 0 && *time != INT64_MAX)
        *time = (*time - width / 2 + width - 1) / width * width;
}

static void read_bin_width(struct counts *counts)
{
    struct pv_reading *reading = counts->decoder->reading;
    double seconds = 0;
    pv_json_lookup_real(counts->decoder->members[PV_HTML_BIN_SECONDS], &seconds);
    if (seconds > 0 && seconds <= (double)PV_LONGEST_RUN / PV_SECOND)
        counts->width = llround(seconds * PV_SECOND);
    reading->has_bins = counts->width > 0;
    if (!reading->has_bins)
        return;
    reading->profile->bins.width = counts->width;
    counts->is_clipped = reading->span.from != INT64_MIN || reading->span.to != INT64_MAX;
    if (splits_a_bin(counts, reading->span.from) || splits_a_bin(counts, reading->span.to))
        pv_log_note("%s has times in steps of %g s, so --from and --to are rounded to those",
                    pv_input_name(reading->input), seconds);
    if (!reading->profile->coverage.intervals.count)
        return;
    /* Each interval must stay in the bin that has its samples. */
    round_to_bin(&reading->span.from, counts->width);
    round_to_bin(&reading->span.to, counts->width);
    reading->profile->bins.origin = PV_MAX(reading->span.from, 0);
}

struct pv_error *pv_html_decode_totals(struct pv_html_decoder *decoder)
{
    PV_AUTO(counts) counts = {.decoder = decoder};
    read_bin_width(&counts);
    PV_TRY(read_rows(&counts));
    PV_TRY(read_waits(&counts));
    PV_TRY(read_labels(&counts));
    PV_TRY(read_series(&counts,
                       (struct series){PV_VALUE_SAMPLES, 1,
                                       pv_html_column(decoder->members[PV_HTML_TOTALS], "count"),
                                       decoder->members[PV_HTML_CELLS], "count"}));
    PV_TRY(read_values(&counts));
    return read_resident(decoder);
}
