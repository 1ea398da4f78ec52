/* The list of file formats. A new format is one file and one row here. Other layers reach
 * formats through format.h and load.h. */
#pragma once

#include "format/format.h"

/* ROW(name, the least detail that it needs, extensions, other members of struct pv_format).
 * The format's file defines pv_NAME_write(), and pv_NAME_reader if the row names one. */
// clang-format off
#define PV_FORMATS(ROW) \
    ROW(html, BINS, (".html", ".htm"), .reader = &pv_html_reader, .is_view = true, \
        .holds_sources = true) \
    ROW(flamegraph, STACKS, (".svg"), .is_view = true) \
    ROW(raw, STACKS, (".txt", ".raw", ".collapsed", ".folded", ".col"), .reader = &pv_raw_reader) \
    ROW(speedscope, TIMELINE, (".json", ".speedscope", ".speedscope.json"), \
        .reader = &pv_speedscope_reader, .implies_order = true) \
    ROW(chrometrace, TIMELINE, (".trace.json", ".trace", ".chrometrace", ".chrometrace.json"), \
        .implies_order = true, .needs_durations = true) \
    ROW(pprof, THREADS, (".pb.gz", ".pprof", ".pprof.gz"), .reader = &pv_pprof_reader) \
    ROW(stacks, THREADS, (".stacks.json")) \
    ROW(recording, TIMELINE, (".pitviper"), .reader = &pv_recording_reader, .is_streamed = true, \
        .holds_sources = true)
// clang-format on

/* Formats that are only read. The file defines pv_NAME_reader. */
#define PV_READ_ONLY_FORMATS(ROW) ROW(vmprof) ROW(perf_script)

#define PV_DECLARE_READER(name, ...) extern const struct pv_reader pv_##name##_reader;
#define PV_DECLARE_WRITER(name, ...)                                                               \
    void pv_##name##_write(FILE *out, const struct pv_profile *profile, const struct pv_view *view);

PV_FORMATS(PV_DECLARE_WRITER)
PV_FORMATS(PV_DECLARE_READER)
PV_READ_ONLY_FORMATS(PV_DECLARE_READER)
