#include "format/folder/interval_files.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/log.h"
#include "format/collapsed/metadata.h"
#include "format/load.h"

/* So that any two times are less than PV_LONGEST_RUN apart. */
#define EARLIEST (PV_SECOND * 3600 * 24 * 365 * 30)
#define LATEST (EARLIEST + PV_LONGEST_RUN)

/* To open a pipe would hang. */
static struct pv_error *open_file(const char *path, struct pv_input **input)
{
    struct stat facts;
    if (stat(path, &facts) != 0)
        return pv_error_errno(errno, "cannot read '%s'", path);
    if (!S_ISREG(facts.st_mode) || facts.st_size == 0)
        return pv_error_new(PV_MALFORMED, "cannot read '%s': it is %s", path,
                            S_ISREG(facts.st_mode) ? "empty" : "no regular file");
    return pv_input_open(path, input);
}

static void start_afresh(struct pv_profile *part)
{
    pv_profile_release(part);
    pv_profile_init(part, PV_DETAIL_STACKS);
    part->run.mode = PV_MODE_UNKNOWN;
}

/* `samples` is what the file says that it has. */
static struct pv_error *read_header(struct pv_reading *reading, uint64_t *samples)
{
    struct pv_collapsed_metadata metadata = {.dedup.profile = reading->profile};
    struct pv_cursor line = {0};
    pv_input_read_line(reading->input, &line);
    pv_reader_skip_space(&line);
    struct pv_error *error = pv_input_failure(reading->input);
    if (!error && pv_cursor_literal(&line, "#"))
        error = pv_collapsed_metadata_comment(&metadata, line);
    pv_collapsed_metadata_release(&metadata);
    *samples = metadata.samples;
    return error;
}

static bool has_header(struct pv_input *input)
{
    struct pv_cursor start = pv_input_peek(input, PV_READER_PEEK_SIZE);
    pv_reader_skip_space(&start);
    return pv_cursor_literal(&start, "#");
}

static struct pv_error *check_times(const struct pv_reading *reading)
{
    const struct pv_run *run = &reading->profile->run;
    if (!run->started)
        return pv_error_new(PV_MALFORMED, "it does not tell when it was sampled");
    if (run->started < EARLIEST || run->duration < 0 || run->duration > LATEST - run->started)
        return pv_error_new(PV_MALFORMED, "its times are not between the years 2000 and 2099");
    if (reading->profile->totals.count && (reading->has_times || reading->has_bins))
        return pv_error_new(PV_MALFORMED, "it is a run of its own, and no interval of the agent's");
    if (run->losses[PV_LOSS_CUT_SHORT])
        return pv_error_new(PV_MALFORMED, "it is not whole");
    return NULL;
}

/* Unless `needs_samples`, no more is read than tells the run. */
static struct pv_error *read_file(const char *path, bool needs_samples, struct pv_reading *reading,
                                  uint64_t *samples)
{
    PV_AUTO_PTR(pv_input) input = NULL;
    PV_TRY(open_file(path, &input));
    start_afresh(reading->profile);
    *reading = (struct pv_reading){input, reading->profile, .span = {INT64_MIN, INT64_MAX}};
    bool skips = !needs_samples && has_header(input);
    struct pv_error *error = skips ? read_header(reading, samples) : pv_load_read(reading);
    if (!skips)
        *samples = reading->profile->run.samples;
    error = error ?: check_times(reading);
    reading->input = NULL;
    return error ? pv_error_context(error, "cannot read '%s'", path) : NULL;
}

static void give_up(struct pv_interval_files *files, char **path, const struct pv_error *error,
                    bool is_refused)
{
    if (!is_refused || files->refused++ == 0)
        pv_log_note("%s", error->message);
    free(PV_TAKE(*path));
}

static int64_t in_milliseconds(int64_t time)
{
    return time - time % PV_MILLISECOND;
}

bool pv_interval_files_describe(struct pv_interval_files *files, struct pv_listed *listed)
{
    for (int i = 0; i < PV_LISTED_FORMATS && !listed->is_tried && !listed->is_described; i++) {
        int format = (PV_INTERVAL_COL + i) % PV_LISTED_FORMATS;
        if (!listed->paths[format])
            continue;
        PV_AUTO(pv_profile) part = {0};
        PV_AUTO_PTR(pv_error) error = read_file(
            listed->paths[format], false, &(struct pv_reading){.profile = &part}, &listed->samples);
        if (error) {
            /* gProfiler gives its files the same names. */
            listed->is_tried = format == PV_INTERVAL_COL && part.run.host && !part.run.started;
            give_up(files, &listed->paths[format], error,
                    listed->is_tried || error->status == PV_DENIED);
            continue;
        }
        listed->interval =
            (struct pv_interval){in_milliseconds(part.run.started),
                                 in_milliseconds(part.run.started + part.run.duration)};
        listed->rate = part.run.rate;
        listed->is_described = true;
    }
    listed->is_tried = true;
    return listed->is_described;
}

bool pv_interval_files_read(struct pv_interval_files *files, struct pv_listed *listed,
                            struct pv_reading *reading)
{
    for (int format = 0; format < PV_LISTED_FORMATS; format++) {
        char **path = &listed->paths[format];
        if (!*path)
            continue;
        uint64_t samples = 0;
        PV_AUTO_PTR(pv_error) error = read_file(*path, listed->samples > 0, reading, &samples);
        if (!error && samples != listed->samples)
            error = pv_error_new(PV_MALFORMED,
                                 "cannot read '%s': it has %" PRIu64 " samples of %" PRIu64, *path,
                                 samples, listed->samples);
        if (!error) {
            files->from_col += format == PV_INTERVAL_COL && listed->time != PV_UNNAMED && samples;
            return true;
        }
        give_up(files, path, error, error->status == PV_DENIED);
    }
    return false;
}

void pv_interval_files_note(const struct pv_interval_files *files)
{
    if (files->refused > 1)
        pv_log_note("%zu more files are forbidden, or another profiler's", files->refused - 1);
}
