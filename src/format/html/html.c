/* The HTML report: the page that is built from web/report/, with the profile in it as JSON.
 * web/report/data.js describes that JSON, and reader.c reads it back. */
#include <string.h>

#include "base/clock.h"
#include "base/embed.h"
#include "base/json_writer.h"
#include "format/html/coverage.h"
#include "format/html/episodes.h"
#include "format/html/labels.h"
#include "format/html/tables.h"
#include "format/html/waits.h"
#include "format/stats.h"
#include "format/table.h"
#include "profile/analysis/memory.h"
#include "profile/model/resident.h"
#include "profile/model/run.h"
#include "profile/model/values.h"
#include "profile/view/notes.h"
#include "profile/view/origin.h"
#include "profile/view/process_name.h"
#include "profile/view/source_encoding.h"

PV_EMBED(pv_html_page, PV_REPORT_PAGE);
static const char DATA_MARK[] = "PROFILE_AS_JSON";

enum {
    MOST_READINGS = 50000 /* of resident size, for all processes: 1 MB */
};

static const char *const origin_names[PV_ORIGIN_COUNT] = {
    [PV_ORIGIN_PROGRAM] = "program",
    [PV_ORIGIN_PACKAGE] = "package",
    [PV_ORIGIN_STANDARD_LIBRARY] = "standard",
    [PV_ORIGIN_NATIVE] = "native",
    [PV_ORIGIN_KERNEL] = "kernel",
    [PV_ORIGIN_MARKER] = "marker",
    [PV_ORIGIN_GROUP] = "group",
};

struct report {
    const struct pv_profile *profile;
    const struct pv_view *view;
    struct pv_html_tables tables;
    struct pv_hot_lines hot;
};

static void put_losses(struct pv_json_writer *json, const struct pv_run *run)
{
    pv_json_begin_array(json, "losses");
    for (int loss = 0; loss < PV_LOSS_COUNT; loss++) {
        if (!run->losses[loss])
            continue;
        PV_AUTO(pv_text) meaning = {0};
        pv_loss_explain(loss, run->losses[loss], &meaning);
        pv_json_begin_object(json, NULL);
        pv_json_put_uint(json, "count", run->losses[loss]);
        pv_json_put_string(json, "cause", pv_loss_causes[loss].key);
        pv_json_put_string(json, "meaning", pv_text_string(&meaning));
        pv_json_end_object(json);
    }
    pv_json_end_array(json);
}

static void put_run(struct pv_json_writer *json, const struct pv_profile *profile)
{
    const struct pv_run *run = &profile->run;
    pv_json_begin_object(json, "run");
    pv_html_put_text(json, "command", pv_profile_string(profile, run->command));
    pv_html_put_text(json, "engine", pv_profile_string(profile, run->engine));
    pv_html_put_text(json, "host", pv_profile_string(profile, run->host));
    pv_html_put_text(json, "service", pv_profile_string(profile, run->service));
    pv_html_put_text(json, "myCode", pv_profile_string(profile, run->my_code));
    pv_json_put_uint(json, "joinedSamples", profile->joined_samples);
    pv_json_put_string(json, "mode", pv_mode_names[run->mode]);
    pv_json_put_uint(json, "rate", run->rate);
    pv_json_put_real(json, "achievedRate", pv_run_effective_rate(run), 1);
    pv_json_put_int(json, "started", run->started / PV_MILLISECOND);
    pv_json_put_real(json, "seconds", pv_run_seconds(run), 6);
    pv_json_put_uint(json, "ticks", run->ticks);
    pv_json_put_bool(json, "isComplete", run->is_complete);
    pv_json_put_bool(json, "showsThreads", profile->shows_threads);
    pv_json_put_bool(json, "showsProcesses", profile->shows_processes);
    pv_stats_put_quota(json, &run->quota);
    put_losses(json, run);
    pv_json_end_object(json);
}

static void put_processes(struct pv_json_writer *json, const char *key,
                          const struct pv_profile *profile, const struct pv_numbering *processes)
{
    pv_json_begin_array(json, key);
    PV_EACH (id, &processes->ids) {
        const struct pv_profile_process *process = &profile->processes.items[*id];
        pv_json_begin_object(json, NULL);
        pv_json_put_int(json, "pid", process->pid);
        pv_json_put_bool(json, "isChild", process->parent != PV_NO_PROCESS);
        pv_json_put_uint(json, "id", *id);
        if (process->parent != PV_NO_PROCESS)
            pv_json_put_uint(json, "parent", process->parent);
        pv_html_put_text(json, "name", pv_process_name(profile, process));
        pv_html_put_text(json, "command", pv_profile_string(profile, process->command));
        pv_html_put_text(json, "executable", pv_profile_string(profile, process->executable));
        pv_html_put_text(json, "runtime", pv_profile_string(profile, process->runtime));
        for (int tag = 0; tag < PV_TAG_COUNT; tag++)
            if (process->tags[tag])
                pv_html_put_text(json, pv_tag_names[tag],
                                 pv_profile_string(profile, process->tags[tag]));
        pv_json_end_object(json);
    }
    pv_json_end_array(json);
}

static void put_threads(struct pv_json_writer *json, const struct report *report)
{
    const struct pv_profile *profile = report->profile;
    pv_json_begin_array(json, "threads");
    PV_EACH (id, &report->tables.threads.ids) {
        const struct pv_profile_thread *thread = &profile->threads.items[*id];
        pv_json_begin_object(json, NULL);
        pv_json_put_uint(json, "process",
                         pv_numbering_get(&report->tables.processes, thread->process));
        pv_json_put_int(json, "tid", thread->tid);
        if (thread->runtime_id)
            pv_json_put_uint(json, "ident", thread->runtime_id);
        pv_html_put_text(json, "name", pv_profile_string(profile, thread->name));
        pv_json_end_object(json);
    }
    pv_json_end_array(json);
}

static void put_files(struct pv_json_writer *json, const struct report *report)
{
    const struct pv_profile *profile = report->profile;
    PV_AUTO(pv_map) texts = {0};
    PV_EACH (source, &profile->sources)
        *pv_map_slot(&texts, source->file) = source->text;
    pv_json_begin_array(json, "files");
    PV_EACH (file, &report->tables.files.ids) {
        const uint64_t *text = pv_map_find(&texts, *file);
        pv_json_begin_object(json, NULL);
        pv_html_put_text(json, "path", pv_profile_string(profile, *file));
        if (text) {
            PV_AUTO_FREE char *decoded =
                pv_source_decode(pv_profile_string(profile, (pv_string_id)*text));
            pv_json_put_string(json, "text", decoded);
        }
        pv_json_end_object(json);
    }
    pv_json_end_array(json);
}

static void put_libraries(struct pv_json_writer *json, const struct report *report)
{
    pv_json_begin_array(json, "libraries");
    PV_EACH (library, &report->tables.libraries.ids)
        pv_html_put_text(json, NULL, pv_profile_string(report->profile, *library));
    pv_json_end_array(json);
}

/* What only the reader needs. Each is left out where it has its usual value, to keep pages small.
 */
static void put_frame_facts(struct pv_json_writer *json, const struct report *report,
                            const struct pv_frame *frame, const char *place)
{
    const char *short_file = pv_profile_string(report->profile, frame->short_file ?: frame->file);
    if (frame->file && strcmp(short_file, place) != 0)
        pv_html_put_text(json, "short", short_file);
    if (frame->module)
        pv_json_put_uint(json, "library",
                         pv_numbering_get(&report->tables.libraries, frame->module));
    if (frame->kind != PV_FRAME_PYTHON)
        pv_json_put_uint(json, "kind", frame->kind);
}

static void put_functions(struct pv_json_writer *json, const struct report *report)
{
    const struct pv_profile *profile = report->profile;
    pv_json_begin_array(json, "functions");
    for (uint32_t i = 0; i < pv_intern_count(&report->tables.functions); i++) {
        const struct pv_frame *frame = pv_intern_bytes(&report->tables.functions, i);
        pv_json_begin_object(json, NULL);
        pv_html_put_text(json, "name", pv_profile_string(profile, frame->name));
        const char *place = pv_view_place(report->view, profile, frame);
        pv_html_put_text(json, "place", place);
        put_frame_facts(json, report, frame, place);
        pv_json_put_uint(json, "file", pv_numbering_get(&report->tables.files, frame->file));
        pv_json_put_int(json, "line", PV_MAX(frame->first_line, 0));
        pv_json_put_string(json, "origin", origin_names[pv_origin_of(profile, frame)]);
        pv_json_end_object(json);
    }
    pv_json_end_array(json);
}

static const struct pv_html_site *site(const struct pv_html_tables *tables, size_t number)
{
    return pv_intern_bytes(&tables->sites, (uint32_t)number);
}

static void put_stacks(struct pv_json_writer *json, const struct report *report)
{
    const struct pv_html_tables *tables = &report->tables;
    const struct pv_blame_frame *blame = report->hot.blame.frames.items;
    size_t count = pv_intern_count(&tables->sites);
    pv_json_begin_object(json, "sites");
    PV_JSON_COLUMN(json, "function", count, site(tables, i)->function);
    PV_JSON_COLUMN(json, "line", count, PV_MAX(site(tables, i)->line, 0));
    PV_JSON_COLUMN(json, "rank", count, blame[tables->site_frames.items[i]].rank);
    PV_JSON_COLUMN(json, "sourceLine", count, blame[tables->site_frames.items[i]].line);
    pv_json_end_object(json);
    pv_json_begin_object(json, "stacks");
    PV_JSON_COLUMN(json, "depth", tables->stacks.count, tables->stacks.items[i].depth);
    PV_JSON_COLUMN(json, "site", tables->stacks.count, tables->stacks.items[i].site);
    pv_json_end_object(json);
}

static void put_totals(struct pv_json_writer *json, const struct report *report)
{
    const struct pv_total *totals = report->profile->totals.items;
    size_t count = report->profile->totals.count;
    pv_json_begin_object(json, "totals");
    PV_JSON_COLUMN(json, "thread", count,
                   pv_numbering_get(&report->tables.threads, totals[i].thread));
    PV_JSON_COLUMN(json, "stack", count, report->tables.stack_numbers[totals[i].stack]);
    PV_JSON_COLUMN(json, "state", count, totals[i].state);
    PV_JSON_COLUMN(json, "category", count, totals[i].category);
    PV_JSON_COLUMN(json, "count", count, totals[i].count);
    pv_json_end_object(json);
}

static void put_idle(struct pv_json_writer *json, const struct report *report)
{
    pv_json_begin_array(json, "idleTotals");
    PV_EACH (total, &report->profile->totals)
        if (pv_idle_has(&report->hot.idle, total))
            pv_json_put_uint(json, NULL, (uint64_t)(total - report->profile->totals.items));
    pv_json_end_array(json);
}

static void put_notes(struct pv_json_writer *json, const struct report *report)
{
    PV_AUTO(pv_text) my_code = {0}, joined = {0}, quota = {0};
    pv_notes_quota(&report->profile->run, &quota);
    pv_notes_my_code(&report->hot, &my_code);
    pv_notes_joined(report->profile, &joined);
    pv_json_begin_object(json, "notes");
    pv_html_put_text(json, "myCode", pv_text_string(&my_code));
    pv_html_put_text(json, "joined", pv_text_string(&joined));
    pv_html_put_text(json, "quota", pv_text_string(&quota));
    pv_json_end_object(json);
}

static void put_cells(struct pv_json_writer *json, const struct pv_histogram *bins,
                      pv_value_id type)
{
    const struct pv_cell *cells = bins->cells.items;
    PV_AUTO_ARRAY PV_ARRAY(uint32_t) chosen = {0};
    for (uint32_t i = 0; i < bins->cells.count; i++)
        if (cells[i].type == type)
            PV_PUSH(&chosen, i);
    pv_json_begin_object(json, "cells");
    PV_JSON_COLUMN(json, "total", chosen.count, cells[chosen.items[i]].total);
    PV_JSON_COLUMN(json, "bin", chosen.count, cells[chosen.items[i]].bin);
    PV_JSON_COLUMN(json, "count", chosen.count, cells[chosen.items[i]].amount);
    pv_json_end_object(json);
}

static void put_values(struct pv_json_writer *json, const struct pv_profile *profile)
{
    pv_json_begin_array(json, "values");
    for (pv_value_id id = PV_FIRST_STORED_VALUE; id < pv_values_end(profile); id++) {
        struct pv_value_type type = pv_values_type(profile, id);
        pv_json_begin_object(json, NULL);
        pv_html_put_text(json, "name", type.name);
        pv_html_put_text(json, "unit", type.unit);
        pv_json_put_bool(json, "isShown", id == profile->shown_value);
        PV_JSON_COLUMN(json, "amounts", profile->totals.count,
                       pv_values_of_total(profile, &profile->totals.items[i], id));
        put_cells(json, &profile->bins, id);
        pv_json_end_object(json);
    }
    pv_json_end_array(json);
}

static void put_resident(struct pv_json_writer *json, const struct report *report)
{
    PV_AUTO(pv_profile) thinned = {0};
    PV_EACH (reading, &report->profile->resident)
        PV_PUSH(&thinned.resident, *reading);
    if (thinned.resident.count > MOST_READINGS)
        pv_resident_thin(&thinned, MOST_READINGS);
    const struct pv_resident *readings = thinned.resident.items;
    size_t count = thinned.resident.count;
    pv_json_begin_object(json, "resident");
    PV_JSON_COLUMN(json, "process", count,
                   pv_numbering_get(&report->tables.processes, readings[i].process));
    PV_JSON_COLUMN(json, "milliseconds", count, PV_MAX(readings[i].time, 0) / PV_MILLISECOND);
    PV_JSON_COLUMN(json, "kibibytes", count, readings[i].bytes / 1024);
    pv_json_end_object(json);
}

static void put_types(struct pv_json_writer *json, const struct pv_profile *profile,
                      const struct pv_grown_type *types, size_t count)
{
    pv_json_begin_array(json, "types");
    for (size_t i = 0; i < count; i++) {
        pv_json_begin_object(json, NULL);
        pv_html_put_text(json, "name", pv_profile_string(profile, (pv_string_id)types[i].name));
        pv_json_put_int(json, "count", types[i].count);
        pv_json_put_uint(json, "bytes", types[i].bytes);
        pv_json_end_object(json);
    }
    pv_json_end_array(json);
}

static void put_memory(struct pv_json_writer *json, const struct report *report)
{
    const struct pv_profile *profile = report->profile;
    if (!profile->memory.count)
        return;
    PV_AUTO(pv_memory_findings) findings;
    pv_memory_findings_init(&findings, profile);
    pv_json_begin_object(json, "memory");
    pv_html_put_text(json, "kill", pv_text_string(&findings.kill));
    pv_html_put_text(json, "basis", pv_text_string(&findings.basis));
    pv_html_put_text(json, "limitation", pv_text_string(&findings.limitation));
    pv_html_put_text(json, "advice", pv_text_string(&findings.advice));
    pv_html_put_text(json, "typesTitle", pv_text_string(&findings.types_title));
    put_types(json, profile, findings.types.items, findings.types.count);
    pv_json_begin_array(json, "summaries");
    PV_EACH (summary, &profile->memory) {
        pv_json_begin_object(json, NULL);
        pv_json_put_uint(json, "process",
                         pv_numbering_get(&report->tables.processes, summary->process));
        pv_html_put_text(json, "limitation", pv_profile_string(profile, summary->limitation));
        pv_json_put_uint(json, "isOfPeak", summary->is_of_peak);
        pv_json_put_uint(json, "kill", summary->kill);
        pv_json_put_uint(json, "limit", summary->limit);
        pv_json_put_int(json, "milliseconds",
                        (summary->counted_span + PV_MILLISECOND - 1) / PV_MILLISECOND);
        put_types(json, profile, summary->types, summary->type_count);
        pv_json_end_object(json);
    }
    pv_json_end_array(json);
    pv_json_end_object(json);
}

static void put_data(FILE *out, const struct pv_profile *profile, const struct pv_view *view)
{
    struct report report = {.profile = profile, .view = view};
    pv_html_tables_init(&report.tables, profile);
    pv_hot_lines_init(&report.hot, profile);
    PV_AUTO(pv_json_writer) writer = {.out = out, .wrap_depth = 1};
    struct pv_json_writer *json = &writer;
    pv_json_begin_object(json, NULL);
    pv_json_put_uint(json, "version", PV_HTML_VERSION);
    put_run(json, profile);
    pv_json_put_string(json, "grouping",
                       view->threads     ? "thread"
                       : view->processes ? "process"
                                         : "none");
    put_processes(json, "processes", profile, &report.tables.processes);
    put_processes(json, "ancestors", profile, &report.tables.ancestors);
    put_threads(json, &report);
    put_files(json, &report);
    put_libraries(json, &report);
    put_functions(json, &report);
    put_stacks(json, &report);
    put_totals(json, &report);
    pv_html_put_labels(json, profile);
    put_idle(json, &report);
    pv_html_put_waits(json, &report.tables, &report.hot, view);
    pv_html_put_episodes(json, &report.tables, profile, view);
    put_notes(json, &report);
    pv_html_put_coverage(json, profile);
    pv_json_put_real(json, "binSeconds", (double)profile->bins.width / PV_SECOND, 9);
    put_cells(json, &profile->bins, PV_VALUE_SAMPLES);
    put_values(json, profile);
    put_resident(json, &report);
    put_memory(json, &report);
    pv_json_end_object(json);
    pv_html_tables_release(&report.tables);
    pv_hot_lines_release(&report.hot);
}

void pv_html_write(FILE *out, const struct pv_profile *profile, const struct pv_view *view)
{
    const char *mark = strstr(pv_html_page, DATA_MARK);
    fwrite(pv_html_page, 1, (size_t)(mark - pv_html_page), out);
    put_data(out, profile, view);
    fputs(mark + strlen(DATA_MARK), out);
}
