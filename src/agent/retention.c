#include "agent/retention.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "format/collapsed/gprofiler.h"

#define PREFIX "profile_"

enum {
    /* Names are taken only when intervals end within a second, or the clock was set back. */
    NAME_TRIES = 1 << 16
};

char *pv_retention_name(int64_t time, const char *extension)
{
    return pv_sprintf(PREFIX "%s%s", pv_gprofiler_time_of(time).text, extension);
}

/* The .col file comes last, so that it is deleted last. */
static char *name_at(int64_t time, size_t index)
{
    return pv_retention_name(time, index < pv_format_count ? pv_formats[index].extensions[0]
                                                           : PV_RETENTION_EXTENSION);
}

/* How many of an interval's files exist, and their size. */
static size_t measure(const struct pv_retention *retention, int64_t time, uint64_t *bytes)
{
    size_t count = 0;
    *bytes = 0;
    for (size_t i = 0; i <= pv_format_count; i++) {
        PV_AUTO_FREE char *name = name_at(time, i);
        struct stat facts;
        if (fstatat(retention->directory, name, &facts, AT_SYMLINK_NOFOLLOW) == 0) {
            count++;
            *bytes += (uint64_t)facts.st_size;
        }
    }
    return count;
}

int64_t pv_retention_free_time(const struct pv_retention *retention, int64_t time)
{
    uint64_t bytes;
    for (int i = 0; i < NAME_TRIES && measure(retention, time, &bytes); i++)
        time++;
    return time;
}

bool pv_retention_holds(const struct pv_retention *retention, int64_t time)
{
    PV_AUTO_FREE char *name = pv_retention_name(time, PV_RETENTION_EXTENSION);
    PV_AUTO_FD int fd =
        openat(retention->directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    char start[sizeof(PV_GPROFILER_SIGNATURE) - 1];
    return fd >= 0 && pread(fd, start, sizeof(start), 0) == sizeof(start) &&
           memcmp(start, PV_GPROFILER_SIGNATURE, sizeof(start)) == 0;
}

void pv_retention_add(struct pv_retention *retention, int64_t time)
{
    struct pv_retained interval = {.time = time};
    measure(retention, time, &interval.bytes);
    PV_PUSH(&retention->intervals, interval);
}

static void consider(struct pv_retention *retention, const char *name)
{
    struct tm parts = {0};
    const char *rest = strptime(name, PREFIX "%Y-%m-%dT%H:%M:%S", &parts);
    if (!rest)
        return;
    int64_t time = timegm(&parts);
    PV_AUTO_FREE char *proper = pv_retention_name(time, PV_RETENTION_EXTENSION);
    if (strcmp(name, proper) == 0 && pv_retention_holds(retention, time))
        pv_retention_add(retention, time);
}

static int compare_times(const void *a, const void *b)
{
    return PV_COMPARE(((const struct pv_retained *)a)->time, ((const struct pv_retained *)b)->time);
}

void pv_retention_read(struct pv_retention *retention, int directory)
{
    retention->directory = directory;
    retention->intervals.count = 0;
    struct dirent **entries = NULL;
    int count = scandirat(directory, ".", &entries, NULL, NULL);
    for (int i = 0; i < count; i++) {
        consider(retention, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    PV_SORT(&retention->intervals, compare_times);
}

void pv_retention_release(struct pv_retention *retention)
{
    PV_ARRAY_RELEASE(&retention->intervals);
}

static void delete_files(const struct pv_retention *retention, int64_t time)
{
    for (size_t i = 0; i <= pv_format_count; i++) {
        PV_AUTO_FREE char *name = name_at(time, i);
        unlinkat(retention->directory, name, 0);
    }
}

void pv_retention_drop_newest(struct pv_retention *retention)
{
    if (retention->intervals.count)
        delete_files(retention, retention->intervals.items[--retention->intervals.count].time);
}

void pv_retention_trim(struct pv_retention *retention, const struct pv_keep *keep, int64_t now)
{
    uint64_t total = 0;
    PV_EACH (interval, &retention->intervals)
        total += interval->bytes;
    size_t kept = 0;
    for (size_t i = 0; i < retention->intervals.count; i++) {
        struct pv_retained interval = retention->intervals.items[i];
        bool is_surplus = (keep->bytes && total > keep->bytes) ||
                          (keep->seconds && now - interval.time > keep->seconds);
        if (is_surplus && i + 1 < retention->intervals.count) {
            delete_files(retention, interval.time);
            total -= interval.bytes;
        } else {
            retention->intervals.items[kept++] = interval;
        }
    }
    retention->intervals.count = kept;
}
