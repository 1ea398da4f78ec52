#include "engine/survey/survey.h"

#include "engine/survey/with_bpf.h"

struct pv_error *pv_survey_start(const struct pv_survey_options *options, struct pv_survey **survey)
{
    struct pv_error *error = pv_survey_with_bpf.start(options, survey);
    return error ? pv_error_context(error, "eBPF cannot be used") : NULL;
}
