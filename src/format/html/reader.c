/* Reads an HTML report: finds the profile's JSON in the page, also once a browser has saved it. */
#include <inttypes.h>
#include <strings.h>

#include "format/html/coverage.h"
#include "format/html/tables.h"
#include "format/table.h"

enum {
    LARGEST_PAGE = 1 << 30, /* it is held in memory, as its tables are columns */
    MOST_ROWS = 10000000,
};

static const char DATA_TAG[] = "<script id=\"profile\" type=\"application/json\">";

static const char *const member_keys[PV_HTML_MEMBER_COUNT] = {
    [PV_HTML_VERSION_NUMBER] = "version",
    [PV_HTML_RUN] = "run",
    [PV_HTML_PROCESSES] = "processes",
    [PV_HTML_ANCESTORS] = "ancestors",
    [PV_HTML_THREADS] = "threads",
    [PV_HTML_FILES] = "files",
    [PV_HTML_LIBRARIES] = "libraries",
    [PV_HTML_FUNCTIONS] = "functions",
    [PV_HTML_SITES] = "sites",
    [PV_HTML_STACKS] = "stacks",
    [PV_HTML_TOTALS] = "totals",
    [PV_HTML_WAITS] = "waits",
    [PV_HTML_LABELS] = "labels",
    [PV_HTML_BIN_SECONDS] = "binSeconds",
    [PV_HTML_CELLS] = "cells",
    [PV_HTML_VALUES] = "values",
    [PV_HTML_RESIDENT] = "resident",
    [PV_HTML_MEMORY] = "memory",
    [PV_HTML_EPISODES] = "episodes",
    [PV_HTML_COVERAGE] = "coverage",
};

static void pv_html_decoder_release(struct pv_html_decoder *decoder)
{
    PV_ARRAY_RELEASE(&decoder->processes.ids);
    PV_ARRAY_RELEASE(&decoder->threads.ids);
    PV_ARRAY_RELEASE(&decoder->stacks.ids);
}

struct pv_error *pv_html_check_rows(size_t count)
{
    if (count > MOST_ROWS)
        return pv_error_new(PV_MALFORMED, "a table is past the limit of %d rows", MOST_ROWS);
    return NULL;
}

/* Any page, as the data lies too far in to be seen here. A browser may put a comment first. */
static bool recognises(struct pv_cursor start)
{
    static const char *const openings[] = {"<!doctype html", "<html", "<!-- saved from"};
    pv_reader_skip_space(&start);
    for (size_t i = 0; i < PV_COUNT(openings); i++)
        if (start.left >= strlen(openings[i]) &&
            strncasecmp((const char *)start.next, openings[i], strlen(openings[i])) == 0)
            return true;
    return false;
}

static struct pv_error *refuse_page(struct pv_cursor page)
{
    if (pv_cursor_past(&page, "aria-label=\"pitviper\""))
        return pv_error_remedy(
            pv_error_new(PV_MALFORMED, "it is pitviper's HTML report, but without its data"),
            "it was cut short, or saved without scripts: use the file that pitviper wrote");
    return pv_error_remedy(
        pv_error_new(PV_UNSUPPORTED, "it is an HTML page, but not a report of pitviper's"),
        "have the tool that made it write speedscope, pprof or collapsed stacks");
}

static struct pv_error *find_members(struct pv_html_decoder *decoder, struct pv_cursor page)
{
    if (!pv_cursor_past(&page, DATA_TAG))
        return refuse_page(page);
    if (!pv_json_lookup_members(page, member_keys, PV_HTML_MEMBER_COUNT, decoder->members))
        return pv_error_remedy(
            pv_error_new(PV_MALFORMED, "the data of this HTML report is cut short"),
            "copy the whole file again");
    pv_json_lookup_uint(decoder->members[PV_HTML_VERSION_NUMBER], &decoder->version);
    if (decoder->version > PV_HTML_VERSION)
        return pv_error_remedy(pv_error_new(PV_UNSUPPORTED,
                                            "the data of this HTML report has version %" PRIu64,
                                            decoder->version),
                               "read it with a newer pitviper");
    return NULL;
}

static struct pv_error *read_html(struct pv_reading *reading)
{
    static const struct {
        struct pv_error *(*decode)(struct pv_html_decoder *decoder);
        const char *what;
    } parts[] = {
        {pv_html_decode_run, "run, processes or threads"},
        {pv_html_decode_coverage, "intervals"},
        {pv_html_decode_stacks, "functions or stacks"},
        {pv_html_decode_totals, "counts"},
        {pv_html_decode_memory, "findings on memory"},
        {pv_html_decode_episodes, "requests, slow calls or stalls"},
    };
    PV_AUTO(pv_html_decoder) decoder = {
        .reading = reading, .profile = reading->profile, .version = 1};
    PV_TRY(find_members(&decoder, pv_input_read_rest(reading->input, LARGEST_PAGE)));
    for (size_t i = 0; i < PV_COUNT(parts); i++) {
        PV_TRY(parts[i].decode(&decoder));
        if (decoder.is_bad)
            return pv_error_remedy(
                pv_error_new(PV_MALFORMED, "the %s of this HTML report are damaged", parts[i].what),
                "use the file as pitviper wrote it");
    }
    return NULL;
}

const struct pv_reader pv_html_reader = {.recognises = recognises, .read = read_html};
