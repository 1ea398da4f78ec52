/* Turns the JSON of an HTML report back into a profile. web/report/data.js describes that JSON.
 * Members that are not known are skipped. */
#pragma once

#include "base/json_lookup.h"
#include "format/reader.h"

enum pv_html_member {
    PV_HTML_VERSION_NUMBER,
    PV_HTML_RUN,
    PV_HTML_PROCESSES,
    PV_HTML_ANCESTORS,
    PV_HTML_THREADS,
    PV_HTML_FILES,
    PV_HTML_LIBRARIES,
    PV_HTML_FUNCTIONS,
    PV_HTML_SITES,
    PV_HTML_STACKS,
    PV_HTML_TOTALS,
    PV_HTML_WAITS,
    PV_HTML_LABELS,
    PV_HTML_BIN_SECONDS,
    PV_HTML_CELLS,
    PV_HTML_VALUES,
    PV_HTML_RESIDENT,
    PV_HTML_MEMORY,
    PV_HTML_EPISODES,
    PV_HTML_COVERAGE,
    PV_HTML_MEMBER_COUNT,
};

/* The profile's ids, by the page's numbers. */
struct pv_html_ids {
    PV_ARRAY(uint32_t) ids;
};

struct pv_html_decoder {
    struct pv_reading *reading;
    struct pv_profile *profile;
    uint64_t version;
    struct pv_cursor members[PV_HTML_MEMBER_COUNT];
    struct pv_html_ids processes, threads, stacks;
    bool is_bad; /* a number was missing or out of range, so what was read is of no use */
};

/* Each gives 0 for what is not in range, and sets `is_bad`. */
static inline uint64_t pv_html_number(struct pv_html_decoder *decoder, struct pv_cursor value,
                                      uint64_t most)
{
    uint64_t number;
    if (pv_json_lookup_uint(value, &number) && number <= most)
        return number;
    decoder->is_bad = true;
    return 0;
}

static inline uint64_t pv_html_number_at(struct pv_html_decoder *decoder, struct pv_cursor object,
                                         const char *key, uint64_t most)
{
    return pv_html_number(decoder, pv_json_lookup_member(object, key), most);
}

static inline uint32_t pv_html_id(struct pv_html_decoder *decoder, struct pv_cursor value,
                                  const struct pv_html_ids *table)
{
    uint64_t index = pv_html_number(decoder, value, UINT32_MAX);
    decoder->is_bad |= index >= table->ids.count;
    return decoder->is_bad ? 0 : table->ids.items[index];
}

/* Starts an iteration over a column of a table. */
static inline struct pv_cursor pv_html_column(struct pv_cursor table, const char *key)
{
    return pv_json_lookup_items(pv_json_lookup_member(table, key));
}

/* The parts, each in a file of its own, in the order in which they must be read. One that finds
 * `is_bad` set stops. */
PV_MUST_CHECK struct pv_error *pv_html_decode_run(struct pv_html_decoder *decoder);
PV_MUST_CHECK struct pv_error *pv_html_decode_stacks(struct pv_html_decoder *decoder);
PV_MUST_CHECK struct pv_error *pv_html_decode_totals(struct pv_html_decoder *decoder);
PV_MUST_CHECK struct pv_error *pv_html_decode_memory(struct pv_html_decoder *decoder);
PV_MUST_CHECK struct pv_error *pv_html_decode_episodes(struct pv_html_decoder *decoder);

/* For tables that are held before they reach the profile. Fails past the limit on their rows. */
PV_MUST_CHECK struct pv_error *pv_html_check_rows(size_t count);
