#include "fuzz.h"

#include <stdio.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "base/array.h"

static PV_ARRAY(void *) parts;

/* Standard error is closed, for the sake of pitviper's notes. */
void fuzz_fail(const char *file, int line, const char *what)
{
    printf("%s:%d: this does not hold: %s\n", file, line, what);
    fflush(stdout);
    abort();
}

bool fuzz_succeeds(struct pv_error *error)
{
    FUZZ_CHECK(!error || *error->message);
    bool has_succeeded = !error;
    pv_error_free(error);
    return has_succeeded;
}

unsigned fuzz_choose(struct pv_cursor *input, unsigned count)
{
    uint8_t byte;
    return PV_CURSOR_GET(input, &byte) ? byte % count : 0;
}

struct pv_cursor fuzz_part(struct pv_cursor *input)
{
    const uint8_t *end = memmem(input->next, input->left, FUZZ_SEPARATOR, strlen(FUZZ_SEPARATOR));
    size_t size = end ? (size_t)(end - input->next) : input->left;
    uint8_t *copy = pv_alloc(size, 1);
    PV_PUSH(&parts, copy);
    pv_cursor_read(input, copy, size);
    pv_cursor_literal(input, FUZZ_SEPARATOR);
    return pv_cursor_over(copy + (size == 0), size);
}

void fuzz_release_parts(void)
{
    PV_EACH (part, &parts)
        free(*part);
    PV_ARRAY_RELEASE(&parts);
}

struct fuzz_file fuzz_file_of(struct pv_cursor content)
{
    struct fuzz_file file = {.fd = memfd_create("input", MFD_CLOEXEC)};
    FUZZ_CHECK(pwrite(file.fd, content.next, content.left, 0) == (ssize_t)content.left);
    snprintf(file.path, sizeof(file.path), "/proc/self/fd/%d", file.fd);
    return file;
}

void fuzz_file_release(struct fuzz_file *file)
{
    pv_close_at(&file->fd);
}
