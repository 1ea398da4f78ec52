#include "cli/commands/commands.h"
#include "doctor/checks.h"
#include "doctor/report.h"
#include "format/io/output.h"

static struct pv_error *run(struct pv_settings *settings, char **words, int *status)
{
    if (*words)
        return pv_error_new(PV_USAGE, "unexpected argument '%s'; a process is given with --pid",
                            *words);
    PV_AUTO(pv_findings) findings = {0};
    pv_check_tracing(&findings);
    pv_check_kernel(&findings);
    if (settings->record.pid)
        pv_check_process(&findings, settings->record.pid);

    (settings->json ? pv_report_write_json : pv_report_write_text)(stdout, &findings);
    PV_TRY(pv_output_flush_stdout());
    *status = pv_findings_have_failure(&findings) ? EXIT_FAILURE : EXIT_SUCCESS;
    return NULL;
}

const struct pv_command pv_doctor_command = {
    .name = "doctor",
    .id = PV_FOR_DOCTOR,
    .summary = "Try what pitviper needs, and say how to fix what fails",
    .usage = "  pitviper doctor [OPTIONS]\n",
    .examples = "  pitviper doctor\n"
                "  sudo pitviper doctor -p 1234 --json\n",
    .run = run,
};
