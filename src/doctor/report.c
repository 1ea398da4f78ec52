#include "doctor/report.h"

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

static void put_finding(FILE *out, const struct pv_finding *finding)
{
    pv_put_json(out, "    {\"check\": ", finding->check);
    pv_put_json(out, ", \"status\": ", verdict_names[finding->verdict]);
    pv_put_json(out, ", \"detail\": ", finding->detail);
    pv_put_json_or_null(out, ", \"fix\": ", finding->remedy ?: "");
    fputs(", \"files\": [", out);
    PV_EACH (file, &finding->files)
        pv_put_json(out, file == finding->files.items ? "" : ", ", *file);
    fputs("]}", out);
}

void pv_report_write_json(FILE *out, const struct pv_findings *findings)
{
    fprintf(out, "{\n  \"version\": \"" PV_VERSION "\",\n  \"ok\": %s,\n  \"checks\": [",
            pv_findings_have_failure(findings) ? "false" : "true");
    PV_EACH (finding, &findings->list) {
        fputs(finding == findings->list.items ? "\n" : ",\n", out);
        put_finding(out, finding);
    }
    fputs("\n  ]\n}\n", out);
}
