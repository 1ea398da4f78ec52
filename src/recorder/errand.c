#include "recorder/errand.h"

#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/alloc.h"
#include "base/background.h"

/* Larger ones are generated, as Cython's C files are. */
#define LARGEST_FILE ((size_t)1 << 20)

/* The kernel's own files can show what pitviper alone may see, or change by being read. Most claim
 * a size of 0, of which nothing is read; these are the ones that do not. */
static bool is_kernels(int fd)
{
    struct statfs system;
    return fstatfs(fd, &system) != 0 || system.f_type == PROC_SUPER_MAGIC ||
           system.f_type == SYSFS_MAGIC || system.f_type == DEBUGFS_MAGIC;
}

/* NULL unless all of it can be read, and is text. */
static char *read_text(int fd, size_t size)
{
    PV_AUTO_FREE char *text = pv_alloc(size + 1, 1);
    for (size_t done = 0; done < size;) {
        ssize_t count = read(fd, text + done, size - done);
        if (count <= 0)
            return NULL;
        done += (size_t)count;
    }
    return strlen(text) == size ? PV_TAKE(text) : NULL;
}

static void read_file(struct pv_errand *errand, struct pv_errand_file *file)
{
    PV_AUTO_FD int fd = pv_vantage_open(errand->vantage, file->path);
    struct stat facts;
    if (fd < 0 || fstat(fd, &facts) != 0 || facts.st_size <= 0 || is_kernels(fd))
        return;
    size_t size = (size_t)facts.st_size;
    file->is_too_large = size > PV_MIN(errand->room, LARGEST_FILE);
    file->text = file->is_too_large ? NULL : read_text(fd, size);
    errand->room -= file->text ? size : 0;
}

static void *run(void *context)
{
    struct pv_errand *errand = context;
    errand->lacks_rights = !pv_rights_assume(&errand->vantage->rights);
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
