#include "format/format.h"

#include <string.h>
#include <strings.h>

#include "format/table.h"

#define EXTENSIONS(...) ((const char *const[]){__VA_ARGS__, NULL})

#define ROW(name, detail, extensions, ...)                                                         \
    {#name, EXTENSIONS extensions, PV_DETAIL_##detail, .write = pv_##name##_write, __VA_ARGS__},

const struct pv_format pv_formats[] = {PV_FORMATS(ROW)};

const size_t pv_format_count = PV_COUNT(pv_formats);

const struct pv_format *pv_format_named(const char *name)
{
    for (size_t i = 0; i < pv_format_count; i++)
        if (strcasecmp(name, pv_formats[i].name) == 0)
            return &pv_formats[i];
    return NULL;
}

static const struct pv_format *format_with_extension(const char *wanted)
{
    for (size_t i = 0; i < pv_format_count; i++)
        for (const char *const *extension = pv_formats[i].extensions; *extension; extension++)
            if (strcasecmp(wanted, *extension) == 0)
                return &pv_formats[i];
    return NULL;
}

const char *pv_format_extension(const char *path)
{
    const char *dot = strchrnul(path, '.');
    while (*dot && !format_with_extension(dot))
        dot = strchrnul(dot + 1, '.');
    return dot;
}

const struct pv_format *pv_format_for_path(const char *path)
{
    return format_with_extension(pv_format_extension(path));
}

enum pv_detail pv_format_detail(const struct pv_format *format, const struct pv_view *view)
{
    enum pv_detail least = view->threads ? PV_DETAIL_THREADS : PV_DETAIL_STACKS;
    return PV_MAX(format->detail, least);
}
