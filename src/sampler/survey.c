#include "sampler/survey.h"

#include "base/log.h"
#include "sampler/with_bpf.h"
#include "source/cpu_time/cpu_time.h"

struct pv_error *pv_survey_start(const struct pv_survey_options *options, struct pv_survey **survey)
{
    if (strcmp(options->engine, pv_survey_without_bpf.name) != 0) {
        PV_AUTO_PTR(pv_error) error = pv_survey_with_bpf.start(options, survey);
        if (!error)
            return NULL;
        if (strcmp(options->engine, pv_survey_with_bpf.name) == 0)
            return pv_error_context(PV_TAKE(error), "eBPF cannot be used");
        pv_log_note("eBPF cannot be used: %s; %s", error->message, error->remedy);
    }
    return pv_survey_without_bpf.start(options, survey);
}
