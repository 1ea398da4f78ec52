#include "runtime/runtime.h"

#include "runtime/cpython/cpython.h"
#include "runtime/java/java.h"
#include "runtime/node/node.h"
#include "runtime/pypy/pypy.h"

static const struct pv_language *const languages[] = {
    &pv_cpython_language,
};

static const struct pv_jit_language *const jit_languages[] = {
    &pv_java_language,
    &pv_node_language,
    &pv_pypy_language,
};

/* Returns whether there is one that is still starting. */
static bool find_host(const struct pv_images *images, struct pv_jit_host *host)
{
    PV_EACH (image, &images->list) {
        for (size_t i = 0; i < PV_COUNT(jit_languages); i++) {
            struct pv_jit_host found = {jit_languages[i], .code = image->code, .bias = image->bias};
            if (!pv_image_dynamic_symbol(image, found.language->marker))
                continue;
            if (!found.language->examine(image, &found))
                return true;
            *host = found;
            return false;
        }
    }
    return false;
}

static struct pv_error *find_runtime(struct pv_threads *threads, const struct pv_images *images,
                                     struct pv_runtime **runtime)
{
    struct pv_error *error = NULL;
    for (size_t i = 0; i < PV_COUNT(languages); i++) {
        pv_error_free(error);
        error = languages[i]->detect(threads, images, runtime);
        if (!error || error->status != PV_ABSENT)
            break;
    }
    return error;
}

/* An executable may hide an interpreter, and is scanned for one. Node's has 100 MB. */
static void rule_out_hiding(struct pv_images *images)
{
    for (size_t i = 0; images->list.count && i < PV_COUNT(jit_languages); i++)
        if (pv_image_dynamic_symbol(images->list.items, jit_languages[i]->marker))
            images->list.items->is_executable = false;
}

struct pv_error *pv_runtime_detect(struct pv_threads *threads, struct pv_runtime **runtime,
                                   struct pv_jit_host *host)
{
    PV_AUTO(pv_mappings) mappings = {0};
    PV_TRY(pv_mappings_read(&mappings, threads->process));
    PV_AUTO(pv_images) images = {0};
    pv_images_find(&images, threads->process, &mappings);

    bool is_starting = host && !host->language && find_host(&images, host);
    rule_out_hiding(&images);
    struct pv_error *error = runtime ? find_runtime(threads, &images, runtime)
                                     : pv_error_new(PV_ABSENT, "no runtime was looked for");
    if (error)
        error->is_early |= is_starting;
    return error;
}
