#include "recorder/errand.h"

#include <string.h>

#include "base/alloc.h"
#include "base/background.h"

/* Larger ones are generated, as Cython's C files are. */
#define LARGEST_FILE ((size_t)1 << 20)

/* NULL unless all of it can be read, and is text. */
static char *read_text(const struct pv_file *source, size_t size)
{
    PV_AUTO_FREE char *text = pv_alloc(size + 1, 1);
    return pv_file_read(source, 0, text, size) == size && strlen(text) == size ? PV_TAKE(text)
                                                                               : NULL;
}

static void read_file(struct pv_errand *errand, struct pv_errand_file *file)
{
    PV_AUTO(pv_file) source = pv_vantage_open(errand->vantage, file->path);
    if (!source.is_open || source.facts.st_size <= 0)
        return;
    size_t size = (size_t)source.facts.st_size;
    file->is_too_large = size > PV_MIN(errand->room, LARGEST_FILE);
    file->text = file->is_too_large ? NULL : read_text(&source, size);
    errand->room -= file->text ? size : 0;
}

static void *run(void *context)
{
    struct pv_errand *errand = context;
    PV_AUTO(pv_rights_loan) loan = {0};
    errand->lacks_rights = !pv_rights_borrow(&loan, &errand->vantage->rights);
    if (!errand->lacks_rights)
        PV_EACH (file, &errand->files)
            read_file(errand, file);
    return NULL;
}

bool pv_errand_start(struct pv_errand *errand)
{
    return pv_background_start(&errand->thread, run, errand);
}

bool pv_errand_wait(struct pv_errand *errand, int64_t patience)
{
    if (patience <= 0)
        return pthread_tryjoin_np(errand->thread, NULL) == 0;
    struct timespec until = pv_clock_span(pv_clock_read(CLOCK_REALTIME) + patience);
    return pthread_timedjoin_np(errand->thread, NULL, &until) == 0;
}

void pv_errand_free(struct pv_errand *errand)
{
    PV_EACH (file, &errand->files) {
        free(file->path);
        free(file->text);
    }
    PV_ARRAY_RELEASE(&errand->files);
    pv_vantage_free(errand->vantage);
    free(errand);
}
