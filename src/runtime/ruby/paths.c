#include "runtime/ruby/paths.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

/* The standard library is in lib/ruby/3.4.0, and what was installed beside it in
 * lib/ruby/site_ruby/3.4.0 and the like. */
static const char *within_library(const char *path)
{
    const char *rest = pv_after_prefix(path, "ruby/");
    if (!rest)
        return path;
    const char *beside =
        pv_after_prefix(rest, "site_ruby/") ?: pv_after_prefix(rest, "vendor_ruby/");
    rest = beside ?: rest;
    const char *end = rest + strspn(rest, "0123456789.+");
    if (isdigit((unsigned char)*rest) && *end == '/')
        return end + 1;
    return beside ?: path;
}

const char *pv_ruby_short_path(const char *file)
{
    /* A name such as "(eval at /app/main.rb:3)" is no path, whatever it holds. */
    if (file[0] == '<' || file[0] == '(')
        return file;
    const char *start = NULL;
    for (const char *slash = file; (slash = strchr(slash, '/')); slash++) {
        const char *library = pv_after_prefix(slash, "/lib/");
        if (library)
            start = within_library(library);
        else if (slash > file && pv_after_prefix(slash, "/app/"))
            start = slash + 1;
        else if (pv_after_prefix(slash, "/gems/"))
            start = NULL;
    }
    start = start ?: pv_base_name(file);
    return *start ? start : file;
}
