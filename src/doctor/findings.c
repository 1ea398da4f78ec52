#include "doctor/findings.h"

#include "base/alloc.h"

static struct pv_finding *add(struct pv_findings *findings, struct pv_finding finding)
{
    PV_PUSH(&findings->list, finding);
    return &findings->list.items[findings->list.count - 1];
}

struct pv_finding *pv_findings_pass(struct pv_findings *findings, const char *check,
                                    const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *detail = pv_vsprintf(format, arguments);
    va_end(arguments);
    return add(findings, (struct pv_finding){.check = check, .detail = detail});
}

struct pv_finding *pv_findings_fault(struct pv_findings *findings, const char *check,
                                     enum pv_check_result verdict, struct pv_error *error)
{
    struct pv_finding finding = {.check = check, .verdict = verdict};
    finding.detail = PV_TAKE(error->message);
    finding.remedy = PV_TAKE(error->remedy);
    pv_error_free(error);
    return add(findings, finding);
}

bool pv_findings_have_failure(const struct pv_findings *findings)
{
    PV_EACH (finding, &findings->list)
        if (finding->verdict == PV_VERDICT_FAILED)
            return true;
    return false;
}

void pv_findings_release(struct pv_findings *findings)
{
    PV_EACH (finding, &findings->list) {
        PV_EACH (file, &finding->files)
            free(*file);
        PV_ARRAY_RELEASE(&finding->files);
        free(finding->detail);
        free(finding->remedy);
    }
    PV_ARRAY_RELEASE(&findings->list);
}
