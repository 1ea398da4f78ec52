#include "runtime/runtime.h"

#include "runtime/cpython/cpython.h"

static const struct pv_language *const languages[] = {
    &pv_cpython_language,
};

struct pv_error *pv_runtime_detect(struct pv_threads *threads, struct pv_runtime **runtime)
{
    PV_AUTO(pv_mappings) mappings = {0};
    PV_TRY(pv_mappings_read(&mappings, threads->process));
    PV_AUTO(pv_images) images = {0};
    pv_images_find(&images, threads->process, &mappings);

    struct pv_error *error = NULL;
    for (size_t i = 0; i < PV_COUNT(languages); i++) {
        pv_error_free(error);
        error = languages[i]->detect(threads, &images, runtime);
        if (!error || error->status != PV_ABSENT)
            break;
    }
    return error;
}
