#include "push/inputs.h"

#include <sys/stat.h>

#include "base/alloc.h"
#include "base/log.h"
#include "format/repeats.h"
#include "push/backlog.h"

enum {
    FAILURE_LIMIT = 5 /* about three seconds, as somebody is waiting */
};

struct tally {
    size_t files, failures;
};

static void note_failure(struct tally *tally, const char *path)
{
    tally->failures++;
    if (tally->files > 1)
        pv_log_note("'%s' was not uploaded whole", path);
}

static void finish(void *tally, const struct pv_backlog_file *file, const struct pv_error *error)
{
    if (error)
        pv_log_error(error);
    if (error || file->was_refused)
        note_failure(tally, file->path);
}

static void add(struct pv_backlog *backlog, const char *path)
{
    struct stat facts;
    bool is_file = strcmp(path, "-") != 0 && stat(path, &facts) == 0 && S_ISREG(facts.st_mode);
    int64_t today = pv_clock_read(CLOCK_REALTIME);
    int64_t written =
        is_file && facts.st_mtim.tv_sec > 0 && facts.st_mtim.tv_sec <= pv_clock_today()
            ? facts.st_mtim.tv_sec * PV_SECOND + facts.st_mtim.tv_nsec
            : today;
    PV_PUSH(&backlog->files,
            (struct pv_backlog_file){pv_strdup(path), written, .is_stream = !is_file});
}

/* Files that were copied together have one time, and Pyroscope would take them for replicas. */
static void spread_times(struct pv_backlog *backlog)
{
    PV_AUTO(pv_map) taken = {0};
    PV_EACH (file, &backlog->files) {
        uint64_t millisecond = (uint64_t)(file->started / PV_MILLISECOND);
        for (uint64_t skip; (skip = (*pv_map_slot(&taken, millisecond))++);)
            millisecond += skip;
        file->started = (int64_t)millisecond * PV_MILLISECOND;
    }
}

struct pv_error *pv_inputs_upload(struct pv_sender *uploader, char **paths)
{
    pv_repeats_drop(paths);
    struct tally tally = {0};
    PV_AUTO(pv_backlog) backlog = {.uploader = uploader, .failure_limit = FAILURE_LIMIT};
    backlog.owner = (struct pv_backlog_owner){.finish = finish, .context = &tally};
    for (; paths[tally.files]; tally.files++)
        add(&backlog, paths[tally.files]);
    spread_times(&backlog);
    while (pv_backlog_send(&backlog) && backlog.next_round != INT64_MAX &&
           pv_lifetime_wait(uploader->lifetime, backlog.next_round))
        ;
    PV_EACH (file, &backlog.files)
        note_failure(&tally, file->path);
    if (!tally.failures)
        return NULL;
    struct pv_error *error =
        tally.files == 1
            ? pv_error_new(PV_FAILED, "'%s' was not uploaded whole", *paths)
            : pv_error_new(PV_FAILED, "%zu of %zu files %s not uploaded whole", tally.failures,
                           tally.files, tally.failures == 1 ? "was" : "were");
    return pv_error_remedy(error, "the cause is given above");
}
