#include "profile/view/origin.h"

#include <fnmatch.h>

#include "profile/view/file_kind.h"

/* The first match counts, and a row without a pattern ends each list. */
struct rule {
    const char *pattern;
    enum pv_origin origin;
};

/* Packages are installed below the standard library. */
static const struct rule python_paths[] = {
    {"*/site-packages/*", PV_ORIGIN_PACKAGE},
    {"*/dist-packages/*", PV_ORIGIN_PACKAGE},
    {"*/lib/python[23].[0-9]*/*", PV_ORIGIN_STANDARD_LIBRARY},
    {"*/lib64/python[23].[0-9]*/*", PV_ORIGIN_STANDARD_LIBRARY},
    {"<__array_function__ *>", PV_ORIGIN_PACKAGE}, /* NumPy's generated wrappers */
    {"<frozen *>", PV_ORIGIN_STANDARD_LIBRARY},
    {NULL, PV_ORIGIN_PROGRAM},
};

static const struct rule javascript_paths[] = {
    {"*/node_modules/*", PV_ORIGIN_PACKAGE},
    {PV_NODE_LIBRARY_PATTERN, PV_ORIGIN_STANDARD_LIBRARY},
    {NULL, PV_ORIGIN_PROGRAM},
};

static const struct rule java_names[] = {
    {"java.*", PV_ORIGIN_STANDARD_LIBRARY},
    {"jdk.*", PV_ORIGIN_STANDARD_LIBRARY},
    {"sun.*", PV_ORIGIN_STANDARD_LIBRARY},
    {NULL, PV_ORIGIN_PROGRAM},
};

static enum pv_origin origin_by(const struct rule *rule, const char *text)
{
    while (rule->pattern && fnmatch(rule->pattern, text, 0) != 0)
        rule++;
    return rule->origin;
}

enum pv_origin pv_origin_of(const struct pv_profile *profile, const struct pv_frame *frame)
{
    switch (frame->kind) {
    case PV_FRAME_PYTHON:
        return origin_by(python_paths, pv_profile_string(profile, frame->file));
    case PV_FRAME_JAVASCRIPT:
        return origin_by(javascript_paths, pv_profile_string(profile, frame->file));
    case PV_FRAME_JAVA:
        return origin_by(java_names, pv_profile_string(profile, frame->name));
    case PV_FRAME_NATIVE:
        return PV_ORIGIN_NATIVE;
    case PV_FRAME_KERNEL:
        return PV_ORIGIN_KERNEL;
    default:
        return PV_ORIGIN_MARKER;
    }
}
