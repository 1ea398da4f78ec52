#include "runtime/cpython/frames/paths.h"

#include <string.h>

#include "base/alloc.h"
#include "target/fs/files.h"

enum {
    PACKAGE_DEPTH_LIMIT = 32
};

const char *pv_python_short_path(struct pv_process *process, const char *file)
{
    /* A name such as "<string>" is no path, whatever it holds. */
    if (file[0] == '<')
        return file;
    char *markers[PACKAGE_DEPTH_LIMIT] = {0};
    const char *slashes[PACKAGE_DEPTH_LIMIT + 1] = {strrchr(file, '/')};
    size_t count = 0;
    for (; slashes[count] && slashes[count] > file && count < PACKAGE_DEPTH_LIMIT; count++) {
        int length = (int)(slashes[count] - file);
        markers[count] = pv_sprintf("%.*s/__init__.py", length, file);
        slashes[count + 1] = memrchr(file, '/', (size_t)length);
    }
    const char *slash = slashes[pv_files_count_existing(process, markers, count)];
    while (count)
        free(markers[--count]);
    return slash && slash[1] ? slash + 1 : file;
}
