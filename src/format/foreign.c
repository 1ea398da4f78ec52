#include "format/foreign.h"

#include "format/reader.h"

#define UNPACK "unpack it first; only gzip is read as it is"
#define RECORD_AGAIN "record the program with 'pitviper record'"
#define CONVERT_SOURCE "give the profile that it was made from, or " RECORD_AGAIN
#define EXPORT "open it in speedscope, and export it from there in speedscope's format"
#define TO_UTF8 "turn it into UTF-8 with 'iconv -f UTF-16 -t UTF-8'"

struct foreign {
    const char *opening; /* after any white space; JSON's is "" */
    const char *mark;    /* somewhere in the first bytes; may be NULL */
    const char *what, *remedy;
};

/* The first match counts. */
// clang-format off
static const struct foreign packings[] = {
    {"\xff\xfe", NULL, "text in UTF-16", TO_UTF8},
    {"\xfe\xff", NULL, "text in UTF-16", TO_UTF8},
    {"PK\x03\x04", NULL, "a zip archive", UNPACK},
    {"\x28\xb5\x2f\xfd", NULL, "compressed with zstd", UNPACK},
    {"\xfd" "7zXZ", NULL, "compressed with xz", UNPACK},
    {"BZh", "1AY&SY", "compressed with bzip2", UNPACK},
};

static const struct foreign formats[] = {
    {"PERFILE2", NULL, "perf's binary perf.data", "turn it into text with 'perf script -i FILE'"},
    {"MOJ", NULL, "in Austin's binary MOJO format",
        "turn it into text with mojo2austin, from the package austin-python"},
    {"HCAT", NULL, "in the binary format of Python's profiling.sampling",
        "turn it into text with 'python -m profiling.sampling replay --collapsed FILE'"},
    {"\xfb)\x03", NULL, "a pstats file, as cProfile writes, which holds no stacks", RECORD_AGAIN},
    {"\xfb\xa9\x03", NULL, "a pstats file, as cProfile writes, which holds no stacks", RECORD_AGAIN},
    {"{(\x03", NULL, "a pstats file, as cProfile writes, which holds no stacks", RECORD_AGAIN},
    {"FLR", NULL, "a Java Flight Recorder (JFR) file",
        "turn it into collapsed stacks with async-profiler's jfrconv"},
    {"memray", NULL, "a Memray capture", "read it with memray, or use 'pitviper record --memory'"},
    {"\x04\x22\x4d\x18", NULL, "compressed with LZ4, as Memray's captures are",
        "read a capture with memray; unpack anything else first"},
    {"\x7f" "ELF", NULL, "an ELF program or core file", "for a core file, use 'pitviper dump --core'"},
    {"\x89PNG", NULL, "a PNG image", CONVERT_SOURCE},
    {"<", "<svg", "an SVG image, such as a flame graph", CONVERT_SOURCE},
    {"From: ", "MIME-Version:", "a page that a browser saved as MHTML, which drops a report's data",
        "use the HTML file that pitviper wrote"},
    {"# callgrind format", NULL, "a callgrind file, which holds no stacks", EXPORT},
    {"version: 1", "\nevents:", "a callgrind file, which holds no stacks", EXPORT},
    {"events: ", "\nfn=", "a callgrind file, which holds no stacks", EXPORT},
    {"Process ", "\nPython v", "the text of a dump, which is no profile", RECORD_AGAIN},
    {"", "\"traceEvents\"", "a Chrome trace", EXPORT},
    {"", "\"ph\"", "a Chrome trace", EXPORT},
    {"", "\"callFrame\"", "a .cpuprofile of Chrome or Node", EXPORT},
    {"", "\"frame_records\"", "a pyinstrument session",
        "turn it into speedscope's format with 'pyinstrument --load FILE -r speedscope'"},
    {"", "\"root_frame\"", "pyinstrument's JSON", "run pyinstrument with '-r speedscope'"},
    {"", "\"elapsed_time_sec\"", "a Scalene profile", "view it with Scalene, or " RECORD_AGAIN},
    {"", "\"owns_gil\"", "the JSON of a dump, which is no profile",
        "show it with 'pitviper dump --merge', or " RECORD_AGAIN},
    {"", "\"achieved_rate\"", "the JSON of pitviper's --stats or of its format stacks", CONVERT_SOURCE},
    {"", NULL, "JSON, but not in speedscope's format", PV_WHAT_IS_READ},
};
// clang-format on

/* A frame of collapsed stacks may start with a bracket too. */
static bool is_json(struct pv_cursor text)
{
    bool is_array = pv_cursor_literal(&text, "[");
    pv_reader_skip_space(&text);
    if (is_array && pv_cursor_literal(&text, "]"))
        return true;
    bool is_object = pv_cursor_literal(&text, "{");
    pv_reader_skip_space(&text);
    return is_object && (pv_cursor_literal(&text, "\"") || pv_cursor_literal(&text, "}"));
}

static bool fits(const struct foreign *format, struct pv_cursor start)
{
    bool opens = *format->opening ? pv_cursor_literal(&(struct pv_cursor){start.next, start.left},
                                                      format->opening)
                                  : is_json(start);
    return opens && (!format->mark || pv_cursor_past(&start, format->mark));
}

static struct pv_error *refuse(const struct foreign *table, size_t count, struct pv_cursor start)
{
    pv_reader_skip_space(&start);
    for (const struct foreign *format = table; format < table + count; format++)
        if (fits(format, start))
            return pv_error_remedy(pv_error_new(PV_UNSUPPORTED, "it is %s", format->what), "%s",
                                   format->remedy);
    return NULL;
}

struct pv_error *pv_foreign_packing(struct pv_cursor start)
{
    return refuse(packings, PV_COUNT(packings), start);
}

struct pv_error *pv_foreign_refusal(struct pv_cursor start)
{
    return pv_foreign_packing(start) ?: refuse(formats, PV_COUNT(formats), start);
}
