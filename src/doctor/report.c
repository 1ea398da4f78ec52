#include "doctor/report.h"

#include "base/json_writer.h"
#include "format/io/escaped.h"

enum {
    VERDICT_WIDTH = 9,
    CHECK_WIDTH = 14,
};

static const char *const verdict_names[] = {
    [PV_VERDICT_OK] = "ok",
    [PV_VERDICT_LIMITED] = "limited",
    [PV_VERDICT_FAILED] = "failed",
};

static void put_row(FILE *out, const char *verdict, const char *check, const char *lead,
                    const char *text)
{
    fprintf(out, "%-*s%-*s%s", VERDICT_WIDTH, verdict, CHECK_WIDTH, check, lead);
    pv_escaped_write(out, text, PV_ESCAPE_TERMINAL);
    fputs("\n", out);
}

void pv_report_write_text(FILE *out, const struct pv_findings *findings)
{
    PV_EACH (finding, &findings->list) {
        put_row(out, verdict_names[finding->verdict], finding->check, "", finding->detail);
        PV_EACH (file, &finding->files)
            put_row(out, "", "", "  ", *file);
        if (finding->remedy)
            put_row(out, "", "", "Fix: ", finding->remedy);
    }
}

static void put_finding(struct pv_json_writer *json, const struct pv_finding *finding)
{
    pv_json_begin_object(json, NULL);
    pv_json_put_string(json, "check", finding->check);
    pv_json_put_string(json, "status", verdict_names[finding->verdict]);
    pv_json_put_string(json, "detail", finding->detail);
    pv_json_put_string_or_null(json, "fix", finding->remedy);
    pv_json_begin_array(json, "files");
    PV_EACH (file, &finding->files)
        pv_json_put_string(json, NULL, *file);
    pv_json_end_array(json);
    pv_json_end_object(json);
}

void pv_report_write_json(FILE *out, const struct pv_findings *findings)
{
    PV_AUTO(pv_json_writer) writer = {.out = out, .wrap_depth = 2, .is_pretty = true};
    struct pv_json_writer *json = &writer;
    pv_json_begin_object(json, NULL);
    pv_json_put_string(json, "version", PV_VERSION);
    pv_json_put_bool(json, "ok", !pv_findings_have_failure(findings));
    pv_json_begin_array(json, "checks");
    PV_EACH (finding, &findings->list)
        put_finding(json, finding);
    pv_json_end_array(json);
    pv_json_end_object(json);
}
