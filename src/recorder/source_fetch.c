#include "recorder/source_fetch.h"

#include <string.h>

#include "base/alloc.h"
#include "recorder/zipped.h"

/* Larger ones are generated, as Cython's C files are. */
#define LARGEST_FILE ((size_t)1 << 20)

/* From the file if it is open, or else from the zip. NULL unless all can be read, and is text. */
static char *read_text(const struct pv_file *source, struct pv_zip *zip, size_t size)
{
    PV_AUTO_FREE char *text = pv_alloc(size + 1, 1);
    bool is_read = source->is_open ? pv_file_read(source, 0, text, size) == size
                                   : pv_zip_read(zip, text, size);
    return is_read && strlen(text) == size ? PV_TAKE(text) : NULL;
}

static void read_file(struct pv_errand *errand, struct pv_zipped *zipped,
                      struct pv_errand_file *file)
{
    PV_AUTO(pv_file) source = pv_vantage_open(errand->vantage, file->path);
    size_t size = source.is_open ? (size_t)source.facts.st_size
                                 : pv_zipped_find(zipped, errand->vantage, file->path);
    if (!size)
        return;
    file->is_too_large = size > PV_MIN(errand->room, LARGEST_FILE);
    file->text = file->is_too_large ? NULL : read_text(&source, zipped->zip, size);
    errand->room -= file->text ? size : 0;
}

static void *run(void *context)
{
    struct pv_errand *errand = context;
    PV_AUTO(pv_rights_loan) loan = {0};
    errand->lacks_rights = !pv_rights_borrow(&loan, &errand->vantage->rights);
    PV_AUTO(pv_zipped) zipped = {0};
    if (!errand->lacks_rights)
        PV_EACH (file, &errand->files)
            read_file(errand, &zipped, file);
    return NULL;
}

bool pv_errand_start(struct pv_errand *errand)
{
    errand->thread = pv_timed_thread_start(run, errand);
    return errand->thread != NULL;
}

bool pv_errand_wait(struct pv_errand *errand, int64_t patience)
{
    return pv_timed_thread_join(errand->thread, patience);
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
