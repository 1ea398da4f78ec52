#include "format/folder/names.h"

#include <time.h>

#include "base/scope.h"

static const char *const extensions[] = {
    [PV_INTERVAL_RECORDING] = ".pitviper",
    [PV_INTERVAL_PPROF] = ".pb",
    [PV_INTERVAL_HTML] = ".html",
    [PV_INTERVAL_COL] = ".col",
    [PV_INTERVAL_RAW] = ".txt",
    [PV_INTERVAL_SVG] = ".svg",
};

bool pv_interval_take_time(struct pv_cursor *text, int64_t *seconds)
{
    static const struct {
        const char *separators; /* before it */
        uint64_t least, most;
    } fields[] = {{"", 1970, 2159}, {"-", 1, 12},   {"-", 1, 31},
                  {"T", 0, 23},     {":-_", 0, 59}, {":-_", 0, 59}};
    int values[PV_COUNT(fields)];
    struct pv_cursor rest = *text;
    for (size_t i = 0; i < PV_COUNT(fields); i++) {
        char separator;
        uint64_t value;
        if (i && !(PV_CURSOR_GET(&rest, &separator) && separator &&
                   strchr(fields[i].separators, separator)))
            return false;
        if (!pv_cursor_number(&rest, 10, &value) || value < fields[i].least ||
            value > fields[i].most)
            return false;
        values[i] = (int)value;
    }
    *seconds = timegm(&(struct tm){.tm_year = values[0] - 1900,
                                   .tm_mon = values[1] - 1,
                                   .tm_mday = values[2],
                                   .tm_hour = values[3],
                                   .tm_min = values[4],
                                   .tm_sec = values[5]});
    *text = rest;
    return true;
}

bool pv_interval_name_parse(const char *name, struct pv_interval_name *result)
{
    struct pv_cursor text = pv_cursor_over(name, strlen(name));
    pv_cursor_literal_at_end(&text, ".gz");
    if (!pv_cursor_literal(&text, "profile_") || !pv_interval_take_time(&text, &result->time))
        return false;
    for (size_t i = 0; i < PV_COUNT(extensions); i++) {
        struct pv_cursor rest = text;
        result->format = (enum pv_interval_format)i;
        if (pv_cursor_literal(&rest, extensions[i]) && !rest.left)
            return true;
    }
    return false;
}
