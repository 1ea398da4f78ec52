#include "profile/view/origin.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"
#include "profile/view/file_kind.h"

/* The first match counts, and a row without a pattern ends each list. */
struct rule {
    const char *pattern;
    enum pv_origin origin;
};

static const struct rule python_paths[] = {
    {"*/lib/python[23].[0-9]*/*", PV_ORIGIN_STANDARD_LIBRARY},
    {"*/lib64/python[23].[0-9]*/*", PV_ORIGIN_STANDARD_LIBRARY},
    {"<__array_function__ *>", PV_ORIGIN_PACKAGE}, /* NumPy's generated wrappers */
    {"<frozen *>", PV_ORIGIN_STANDARD_LIBRARY},
    {NULL, PV_ORIGIN_PROGRAM},
};

static const struct rule javascript_paths[] = {
    {PV_NODE_LIBRARY_PATTERN, PV_ORIGIN_STANDARD_LIBRARY},
    {NULL, PV_ORIGIN_PROGRAM},
};

static const struct rule java_names[] = {
    {"java.*", PV_ORIGIN_STANDARD_LIBRARY},
    {"jdk.*", PV_ORIGIN_STANDARD_LIBRARY},
    {"sun.*", PV_ORIGIN_STANDARD_LIBRARY},
    {NULL, PV_ORIGIN_PROGRAM},
};

static const char *const package_folders[] = {"/site-packages/", "/dist-packages/",
                                              "/node_modules/"};

/* The path from the folder that packages are installed in, or NULL if it is in none. */
static const char *installed_path(const char *file)
{
    const char *path = NULL;
    for (size_t i = 0; i < PV_COUNT(package_folders); i++)
        for (const char *found; (found = strstr(path ?: file, package_folders[i]));)
            path = found + strlen(package_folders[i]);
    return path;
}

/* "shop.cart" holds "shop/cart.py" and "shop/cart/views.py", but not "shop/carts.py". */
static bool is_in_package(const char *path, const char *package, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (path[i] != package[i] && !(path[i] == '/' && package[i] == '.'))
            return false;
    return length && strchr("/.", path[length]);
}

static bool is_in_any(const char *path, const char *packages)
{
    for (size_t length; *packages; packages += length + (packages[length] == ',')) {
        length = strcspn(packages, ",");
        if (is_in_package(path, packages, length))
            return true;
    }
    return false;
}

static enum pv_origin origin_by(const struct rule *rule, const char *text)
{
    while (rule->pattern && fnmatch(rule->pattern, text, 0) != 0)
        rule++;
    return rule->origin;
}

/* Packages are installed below the standard library, so they are looked for first. */
static enum pv_origin origin_of_file(const struct pv_profile *profile, const struct pv_frame *frame,
                                     const struct rule *rules)
{
    const char *file = pv_profile_string(profile, frame->file), *path = installed_path(file);
    if (!path)
        return origin_by(rules, file);
    return is_in_any(path, pv_profile_string(profile, profile->run.my_code)) ? PV_ORIGIN_PROGRAM
                                                                             : PV_ORIGIN_PACKAGE;
}

enum pv_origin pv_origin_of(const struct pv_profile *profile, const struct pv_frame *frame)
{
    switch (frame->kind) {
    case PV_FRAME_PYTHON:
        return origin_of_file(profile, frame, python_paths);
    case PV_FRAME_JAVASCRIPT:
        return origin_of_file(profile, frame, javascript_paths);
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

bool pv_origin_finds_my_code(const struct pv_profile *profile)
{
    for (pv_frame_id id = 0; id < pv_intern_count(&profile->frames); id++) {
        const char *path =
            installed_path(pv_profile_string(profile, pv_profile_frame(profile, id)->file));
        if (path && is_in_any(path, pv_profile_string(profile, profile->run.my_code)))
            return true;
    }
    return false;
}
