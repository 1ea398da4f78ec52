/* Has surveys pass their caches of pages on. To make those anew would be most of an input's time.
 */
#include "fuzz.h"
#include "target/memory/validated_read.h"

FUZZ_STAND_IN(pv_survey_begin);
FUZZ_STAND_IN(pv_survey_release);

static PV_ARRAY(struct pv_survey) spares;

void __wrap_pv_survey_begin(struct pv_survey *survey, struct pv_process *process)
{
    if (!survey->pages && spares.count)
        *survey = spares.items[--spares.count];
    __real_pv_survey_begin(survey, process);
}

void __wrap_pv_survey_release(struct pv_survey *survey)
{
    if (survey->pages)
        PV_PUSH(&spares,
                (struct pv_survey){.pages = PV_TAKE(survey->pages), .epoch = survey->epoch});
    __real_pv_survey_release(survey);
}
