#include "runtime/cpython/paths.h"

#include <string.h>

#include "base/alloc.h"
#include "target/files.h"

enum {
    PACKAGE_DEPTH_LIMIT = 32
};

const char *pv_python_short_path(struct pv_process *process, const char *file)
{
    /* A name such as "<string>" is no path, whatever it holds. */
    if (file[0] == '<')
        return file;
    const char *slash = strrchr(file, '/');
    for (int depth = 0; slash && slash > file && depth < PACKAGE_DEPTH_LIMIT; depth++) {
        int length = (int)(slash - file);
        PV_AUTO_FREE char *marker = pv_sprintf("%.*s/__init__.py", length, file);
        if (!pv_files_exists(process, marker))
            break;
        slash = memrchr(file, '/', (size_t)length);
    }
    return slash && slash[1] ? slash + 1 : file;
}
