#include "profile/origin.h"

#include <fnmatch.h>

/* The first match counts: packages are installed below the standard library. */
static const struct {
    const char *pattern;
    enum pv_origin origin;
} python_paths[] = {
    {"*/site-packages/*", PV_ORIGIN_PACKAGE},
    {"*/dist-packages/*", PV_ORIGIN_PACKAGE},
    {"*/lib/python[23].[0-9]*/*", PV_ORIGIN_STANDARD_LIBRARY},
    {"*/lib64/python[23].[0-9]*/*", PV_ORIGIN_STANDARD_LIBRARY},
    {"<__array_function__ *>", PV_ORIGIN_PACKAGE}, /* NumPy's generated wrappers */
    {"<frozen *>", PV_ORIGIN_STANDARD_LIBRARY},
};

static enum pv_origin origin_of_python_file(const char *path)
{
    for (size_t i = 0; i < PV_COUNT(python_paths); i++)
        if (fnmatch(python_paths[i].pattern, path, 0) == 0)
            return python_paths[i].origin;
    return PV_ORIGIN_PROGRAM;
}

enum pv_origin pv_origin_of(const struct pv_profile *profile, const struct pv_frame *frame)
{
    switch (frame->kind) {
    case PV_FRAME_PYTHON:
        return origin_of_python_file(pv_profile_string(profile, frame->file));
    case PV_FRAME_NATIVE:
        return PV_ORIGIN_NATIVE;
    case PV_FRAME_KERNEL:
        return PV_ORIGIN_KERNEL;
    default:
        return PV_ORIGIN_MARKER;
    }
}
