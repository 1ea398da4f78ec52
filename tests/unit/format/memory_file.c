#include "format/memory_file.h"

#include <sys/mman.h>

#include "format/load.h"
#include "format/table.h"
#include "unit.h"

struct memory_file memory_file_of(const void *bytes, size_t size)
{
    struct memory_file file = {.fd = memfd_create("input", 0)};
    ck_assert_int_eq(write(file.fd, bytes, size), (ssize_t)size);
    snprintf(file.path, sizeof(file.path), "/proc/self/fd/%d", file.fd);
    return file;
}

struct memory_file memory_file_of_profile(const struct pv_profile *profile)
{
    PV_AUTO_FREE char *bytes = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&bytes, &size);
    pv_recording_write(out, profile, &(struct pv_view){0});
    ck_assert_int_eq(fclose(out), 0);
    return memory_file_of(bytes, size);
}

void memory_file_release(struct memory_file *file)
{
    pv_close_at(&file->fd);
}

struct pv_error *memory_file_load(const void *bytes, size_t size, struct pv_profile *profile)
{
    PV_AUTO(memory_file) file = memory_file_of(bytes, size);
    pv_profile_init(profile, PV_DETAIL_TIMELINE);
    return pv_load((char *[]){file.path, NULL}, NULL, profile);
}

void silence_notes(void)
{
    stderr = fopen("/dev/null", "w");
}
