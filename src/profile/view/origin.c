#include "profile/view/origin.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"
#include "profile/view/file_kind.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Where a language keeps what is not the user's. */
struct language {
    /* The folders that packages are imported from. They may lie below the standard
     * library, so they are tried first. */
    const char *const *package_folders;
    const char *const *package_files, *const *standard_files; /* patterns for whole paths */
};

static const struct language languages[PV_FRAME_KIND_COUNT] = {
    [PV_FRAME_PYTHON] =
        {
            LIST("/site-packages/", "/dist-packages/", "/node_modules/"),
            LIST("<__array_function__ *>"), /* NumPy's generated wrappers */
            LIST("*/lib/python[23].[0-9]*/*", "*/lib64/python[23].[0-9]*/*", "<frozen *>"),
        },
    [PV_FRAME_JAVASCRIPT] =
        {
            LIST("/node_modules/", "/usr/share/nodejs/"),
            NULL,
            LIST(PV_NODE_LIBRARY_PATTERN, ""),
        },
    [PV_FRAME_RUBY] =
        {
            LIST("/vendor_ruby/", "/site_ruby/"),
            NULL,
            LIST("*/ruby/[0-9].[0-9].[0-9]*/*", "/usr/share/ruby/*", PV_RUBY_LIBRARY_PATTERN, ""),
        },
};

/* A class does not show where it was loaded from, so its package has to tell. */
static const char java_standard[] = "java,javax,jdk,sun,com.sun";
static const char java_libraries[] =
    "akka,ch.qos,clojure,com.amazonaws,com.fasterxml,com.google,com.mongodb,com.mysql,com.zaxxer,"
    "groovy,io.grpc,io.micrometer,io.netty,io.quarkus,io.undertow,io.vertx,jakarta,kotlin,kotlinx,"
    "net.bytebuddy,okhttp3,okio,org.apache,org.codehaus,org.eclipse,org.glassfish,org.hibernate,"
    "org.jboss,org.jpype,org.junit,org.postgresql,org.slf4j,org.springframework,py4j,reactor,scala,"
    "software.amazon";

/* A gem lies in gems/NAME-VERSION, or NAME-COMMIT, and what is required of it in that one's lib. */
static const char *path_in_gem(const char *file)
{
    const char *path = NULL;
    for (const char *found = file; (found = strstr(found, "/gems/")); found++) {
        const char *name = found + strlen("/gems/"), *end = strchr(name, '/');
        if (end && fnmatch("*-[0-9a-f]*[0-9]*", name, FNM_PATHNAME | FNM_LEADING_DIR) == 0)
            path = pv_after_prefix(end, "/lib/") ?: end + 1;
    }
    return path;
}

/* The path by which the file is imported, or NULL if it is in no installed package. */
static const char *installed_path(enum pv_frame_kind kind, const char *file)
{
    const char *path = kind == PV_FRAME_RUBY ? path_in_gem(file) : NULL;
    for (const char *const *folder = languages[kind].package_folders; folder && *folder; folder++)
        for (const char *found; (found = strstr(path ?: file, *folder));)
            path = found + strlen(*folder);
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

static bool matches_any(const char *file, const char *const *patterns)
{
    for (; patterns && *patterns; patterns++)
        if (fnmatch(*patterns, file, 0) == 0)
            return true;
    return false;
}

/* Other tools give a Java frame a bare file or none, and have its package in its name. */
static const char *import_path(const struct pv_profile *profile, const struct pv_frame *frame)
{
    const char *file = pv_profile_string(profile, frame->file);
    if (frame->kind != PV_FRAME_JAVA)
        return installed_path(frame->kind, file);
    return strchr(file, '/') ? file : pv_profile_string(profile, frame->name);
}

static bool is_my_code(const struct pv_profile *profile, const char *path)
{
    return path && is_in_any(path, pv_profile_string(profile, profile->run.my_code));
}

enum pv_origin pv_origin_of(const struct pv_profile *profile, const struct pv_frame *frame)
{
    if (!pv_frame_kind_is_language(frame->kind))
        return frame->kind == PV_FRAME_NATIVE   ? PV_ORIGIN_NATIVE
               : frame->kind == PV_FRAME_KERNEL ? PV_ORIGIN_KERNEL
                                                : PV_ORIGIN_MARKER;
    const char *path = import_path(profile, frame);
    if (is_my_code(profile, path))
        return PV_ORIGIN_PROGRAM;
    if (frame->kind == PV_FRAME_JAVA) {
        if (is_in_any(path, java_standard))
            return PV_ORIGIN_STANDARD_LIBRARY;
        return profile->run.my_code || is_in_any(path, java_libraries) ? PV_ORIGIN_PACKAGE
                                                                       : PV_ORIGIN_PROGRAM;
    }
    const struct language *language = &languages[frame->kind];
    const char *file = pv_profile_string(profile, frame->file);
    if (path || matches_any(file, language->package_files))
        return PV_ORIGIN_PACKAGE;
    return matches_any(file, language->standard_files) ? PV_ORIGIN_STANDARD_LIBRARY
                                                       : PV_ORIGIN_PROGRAM;
}

bool pv_origin_finds_my_code(const struct pv_profile *profile)
{
    for (pv_frame_id id = 0; id < pv_intern_count(&profile->frames); id++)
        if (is_my_code(profile, import_path(profile, pv_profile_frame(profile, id))))
            return true;
    return false;
}
