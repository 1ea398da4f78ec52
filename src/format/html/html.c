/* The HTML report: the page that is built from web/report/, with the profile in it as JSON.
 * web/report/data.js describes that JSON. */
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/embed.h"
#include "format/html/tables.h"
#include "format/io/escaped.h"
#include "format/writers.h"
#include "profile/model/resident.h"
#include "profile/model/run.h"
#include "profile/model/values.h"
#include "profile/view/origin.h"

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
    FILE *out;
    const struct pv_profile *profile;
    const struct pv_view *view;
    struct pv_html_tables tables;
};

static void report_release(struct report *report)
{
    pv_html_tables_release(&report->tables);
}

/* Writes `prefix`, then an array of `value` for each `i` below `count`. */
#define PUT_COLUMN(out, prefix, count, value)                                                      \
    do {                                                                                           \
        fputs(prefix "[", out);                                                                    \
        for (size_t i = 0; i < (count); i++)                                                       \
            fprintf(out, i ? ",%" PRIu64 : "%" PRIu64, (uint64_t)(value));                         \
        fputc(']', out);                                                                           \
    } while (0)

/* Control characters and direction marks are spelled out, so that no name can pose as another. */
static void put_text(const struct report *report, const char *prefix, const char *string)
{
    PV_AUTO(pv_text) text = {0};
    pv_text_add_escaped(&text, string, PV_ESCAPE_TERMINAL);
    pv_put_json(report->out, prefix, pv_text_string(&text));
}

static void put_name(const struct report *report, const char *prefix, pv_string_id id)
{
    put_text(report, prefix, pv_profile_string(report->profile, id));
}

static void put_run(const struct report *report)
{
    FILE *out = report->out;
    const struct pv_run *run = &report->profile->run;
    put_name(report, "\"run\":{\"command\":", run->command);
    put_name(report, ",\"engine\":", run->engine);
    put_name(report, ",\"host\":", run->host);
    put_name(report, ",\"service\":", run->service);
    fprintf(out, ",\"mode\":\"%s\",\"rate\":%" PRIu32 ",\"achievedRate\":%.1f",
            pv_mode_names[run->mode], run->rate,
            run->ticks && !pv_run_kept_rate(run) ? pv_run_achieved_rate(run) : run->rate);
    fprintf(out, ",\"started\":%" PRId64 ",\"seconds\":%.6f,\"losses\":[",
            run->started / PV_MILLISECOND, pv_run_seconds(run));
    const char *separator = "";
    for (int loss = 0; loss < PV_LOSS_COUNT; loss++) {
        if (!run->losses[loss])
            continue;
        fprintf(out, "%s{\"count\":%" PRIu64, separator, run->losses[loss]);
        PV_AUTO(pv_text) meaning = {0};
        pv_loss_explain(loss, run->losses[loss], &meaning);
        pv_put_json(out, ",\"meaning\":", pv_text_string(&meaning));
        fputc('}', out);
        separator = ",";
    }
    fprintf(out, "]},\n\"grouping\":\"%s\"",
            report->view->threads     ? "thread"
            : report->view->processes ? "process"
                                      : "none");
}

static void put_processes(const struct report *report)
{
    const struct pv_numbering *processes = &report->tables.processes;
    fputs(",\n\"processes\":[", report->out);
    for (size_t i = 0; i < processes->ids.count; i++) {
        const struct pv_profile_process *process =
            &report->profile->processes.items[processes->ids.items[i]];
        fprintf(report->out, "%s{\"pid\":%d,\"isChild\":%s", i ? ",\n" : "", process->pid,
                process->parent == PV_NO_PROCESS ? "false" : "true");
        put_name(report, ",\"command\":", process->command);
        put_name(report, ",\"runtime\":", process->runtime);
        for (int tag = 0; tag < PV_TAG_COUNT; tag++) {
            if (!process->tags[tag])
                continue;
            fprintf(report->out, ",\"%s\"", pv_tag_names[tag]);
            put_name(report, ":", process->tags[tag]);
        }
        fputc('}', report->out);
    }
    fputc(']', report->out);
}

static void put_threads(const struct report *report)
{
    const struct pv_numbering *threads = &report->tables.threads;
    fputs(",\n\"threads\":[", report->out);
    for (size_t i = 0; i < threads->ids.count; i++) {
        const struct pv_profile_thread *thread =
            &report->profile->threads.items[threads->ids.items[i]];
        fprintf(report->out, "%s{\"process\":%" PRIu32 ",\"tid\":%d", i ? ",\n" : "",
                pv_numbering_get(&report->tables.processes, thread->process), thread->tid);
        put_name(report, ",\"name\":", thread->name);
        fputc('}', report->out);
    }
    fputc(']', report->out);
}

static void put_files(const struct report *report)
{
    const struct pv_numbering *files = &report->tables.files;
    PV_AUTO(pv_map) texts = {0};
    PV_EACH (source, &report->profile->sources)
        *pv_map_slot(&texts, source->file) = source->text;
    fputs(",\n\"files\":[", report->out);
    for (size_t i = 0; i < files->ids.count; i++) {
        put_name(report, i ? ",\n{\"path\":" : "{\"path\":", files->ids.items[i]);
        const uint64_t *text = pv_map_find(&texts, files->ids.items[i]);
        if (text)
            pv_put_json(report->out,
                        ",\"text\":", pv_profile_string(report->profile, (pv_string_id)*text));
        fputc('}', report->out);
    }
    fputc(']', report->out);
}

static void put_functions(const struct report *report)
{
    const struct pv_intern *functions = &report->tables.functions;
    fputs(",\n\"functions\":[", report->out);
    for (uint32_t i = 0; i < pv_intern_count(functions); i++) {
        const struct pv_frame *frame = pv_intern_bytes(functions, i);
        put_name(report, i ? ",\n{\"name\":" : "{\"name\":", frame->name);
        put_text(report, ",\"place\":", pv_view_place(report->view, report->profile, frame));
        fprintf(report->out, ",\"file\":%" PRIu32 ",\"line\":%d,\"origin\":\"%s\"}",
                pv_numbering_get(&report->tables.files, frame->file), PV_MAX(frame->first_line, 0),
                origin_names[pv_origin_of(report->profile, frame)]);
    }
    fputc(']', report->out);
}

static const struct pv_html_site *site(const struct report *report, size_t number)
{
    return pv_intern_bytes(&report->tables.sites, (uint32_t)number);
}

static void put_stacks(const struct report *report)
{
    FILE *out = report->out;
    size_t count = pv_intern_count(&report->tables.sites);
    PUT_COLUMN(out, ",\n\"sites\":{\"function\":", count, site(report, i)->function);
    PUT_COLUMN(out, ",\"line\":", count, PV_MAX(site(report, i)->line, 0));
    const struct pv_html_stack *stacks = report->tables.stacks.items;
    count = report->tables.stacks.count;
    PUT_COLUMN(out, "},\n\"stacks\":{\"depth\":", count, stacks[i].depth);
    PUT_COLUMN(out, ",\"site\":", count, stacks[i].site);
    fputc('}', out);
}

static void put_totals(const struct report *report)
{
    FILE *out = report->out;
    const struct pv_total *totals = report->profile->totals.items;
    size_t count = report->profile->totals.count;
    PUT_COLUMN(out, ",\n\"totals\":{\"thread\":", count,
               pv_numbering_get(&report->tables.threads, totals[i].thread));
    PUT_COLUMN(out, ",\"stack\":", count, report->tables.stack_numbers[totals[i].stack]);
    PUT_COLUMN(out, ",\"state\":", count, totals[i].state);
    PUT_COLUMN(out, ",\"category\":", count, totals[i].category);
    PUT_COLUMN(out, ",\"count\":", count, totals[i].count);

    fputc('}', out);
}

static void put_cells(const struct report *report, pv_value_id type)
{
    FILE *out = report->out;
    PV_AUTO_ARRAY PV_ARRAY(const struct pv_cell *) cells = {0};
    PV_EACH (cell, &report->profile->bins.cells)
        if (cell->type == type)
            PV_PUSH(&cells, cell);
    PUT_COLUMN(out, ",\n\"cells\":{\"total\":", cells.count, cells.items[i]->total);
    PUT_COLUMN(out, ",\"bin\":", cells.count, cells.items[i]->bin);
    PUT_COLUMN(out, ",\"count\":", cells.count, cells.items[i]->amount);
    fputc('}', out);
}

static void put_values(const struct report *report)
{
    FILE *out = report->out;
    const struct pv_profile *profile = report->profile;
    fputs(",\n\"values\":[", out);
    for (pv_value_id id = PV_FIRST_STORED_VALUE; id < pv_values_end(profile); id++) {
        struct pv_value_type type = pv_values_type(profile, id);
        put_text(report, id > PV_FIRST_STORED_VALUE ? ",{\"name\":" : "{\"name\":", type.name);
        put_text(report, ",\"unit\":", type.unit);
        fprintf(out, ",\"isShown\":%s", id == profile->shown_value ? "true" : "false");
        PUT_COLUMN(out, ",\"amounts\":", profile->totals.count,
                   pv_values_of_total(profile, &profile->totals.items[i], id));
        put_cells(report, id);
        fputc('}', out);
    }
    fputc(']', out);
}

static void put_resident(const struct report *report)
{
    const struct pv_numbering *processes = &report->tables.processes;
    PV_AUTO(pv_profile) thinned = {0};
    PV_EACH (reading, &report->profile->resident)
        PV_PUSH(&thinned.resident, *reading);
    if (thinned.resident.count > MOST_READINGS)
        pv_resident_thin(&thinned, MOST_READINGS);
    const struct pv_resident *readings = thinned.resident.items;
    size_t count = thinned.resident.count;
    FILE *out = report->out;
    PUT_COLUMN(out, ",\n\"resident\":{\"process\":", count,
               pv_numbering_get(processes, readings[i].process));
    PUT_COLUMN(out, ",\"milliseconds\":", count, PV_MAX(readings[i].time, 0) / PV_MILLISECOND);
    PUT_COLUMN(out, ",\"kibibytes\":", count, readings[i].bytes / 1024);
    fputc('}', out);
}

void pv_html_write(FILE *out, const struct pv_profile *profile, const struct pv_view *view)
{
    PV_AUTO(report) report = {.out = out, .profile = profile, .view = view};
    pv_html_tables_init(&report.tables, profile);
    const char *mark = strstr(pv_html_page, DATA_MARK);
    fwrite(pv_html_page, 1, (size_t)(mark - pv_html_page), out);
    fputc('{', out);
    put_run(&report);
    put_processes(&report);
    put_threads(&report);
    put_files(&report);
    put_functions(&report);
    put_stacks(&report);
    put_totals(&report);
    fprintf(out, ",\n\"binSeconds\":%.9f", (double)profile->bins.width / PV_SECOND);
    put_cells(&report, PV_VALUE_SAMPLES);
    put_values(&report);
    put_resident(&report);
    fputc('}', out);
    fputs(mark + strlen(DATA_MARK), out);
}
