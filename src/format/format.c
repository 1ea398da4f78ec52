#include "format/format.h"

#include <string.h>
#include <strings.h>

#include "format/readers.h"
#include "format/writers.h"

#define EXTENSIONS(...) ((const char *const[]){__VA_ARGS__, NULL})

const struct pv_format pv_formats[] = {
    {"html", EXTENSIONS(".html", ".htm"), PV_DETAIL_BINS, .write = pv_html_write,
     .holds_sources = true},
    {"flamegraph", EXTENSIONS(".svg"), PV_DETAIL_STACKS, .write = pv_flamegraph_write},
    {"raw", EXTENSIONS(".txt", ".raw", ".collapsed", ".folded", ".col"), PV_DETAIL_STACKS,
     .write = pv_raw_write, .reader = &pv_collapsed_reader},
    {"speedscope", EXTENSIONS(".json", ".speedscope", ".speedscope.json"), PV_DETAIL_TIMELINE,
     .write = pv_speedscope_write, .implies_order = true},
    {"chrometrace", EXTENSIONS(".trace.json", ".trace", ".chrometrace", ".chrometrace.json"),
     PV_DETAIL_TIMELINE, .write = pv_chrometrace_write, .implies_order = true,
     .needs_durations = true},
    {"pprof", EXTENSIONS(".pb.gz", ".pprof", ".pprof.gz"), PV_DETAIL_THREADS,
     .write = pv_pprof_write, .reader = &pv_pprof_reader},
    {"stacks", EXTENSIONS(".stacks.json"), PV_DETAIL_THREADS, .write = pv_stacks_write},
    {"recording", EXTENSIONS(".pitviper"), PV_DETAIL_TIMELINE, .write = pv_recording_write,
     .reader = &pv_recording_reader, .is_streamed = true, .holds_sources = true},
};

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
