#include "cli/commands/inputs.h"

#include <sys/stat.h>

#include "format/folder/folder.h"
#include "format/load.h"
#include "format/repeats.h"
#include "profile/view/clock_words.h"

/* Without a range of time, the agent's files are merged as any others are. */
static bool are_intervals(char *const *paths, bool has_range)
{
    bool are_all_files = true;
    for (; *paths; paths++) {
        if (pv_is_folder(*paths))
            return true;
        are_all_files &= pv_is_interval_file(*paths);
    }
    return has_range && are_all_files;
}

static int64_t since_start(int64_t seconds, const struct pv_profile *run)
{
    int64_t start = run->run.started / PV_SECOND, longest = PV_LONGEST_RUN / PV_SECOND;
    int64_t within = PV_MIN(PV_MAX(seconds, start - 1), start + longest) - start;
    return PV_MAX(within * PV_SECOND - run->run.started % PV_SECOND, 0);
}

/* A recording's samples have times, but it must be read once to learn when it started. */
static struct pv_error *narrow_to_window(char **paths, struct pv_span window,
                                         struct pv_filter *filter)
{
    struct stat facts;
    if (paths[1] || strcmp(*paths, "-") == 0 ||
        (stat(*paths, &facts) == 0 && !S_ISREG(facts.st_mode)))
        return pv_error_remedy(
            pv_error_new(PV_USAGE,
                         "--since and --until are for the agent's folder, or one saved recording"),
            "--from and --to count seconds from the start of any inputs");
    PV_AUTO(pv_profile) whole = {0};
    pv_profile_init(&whole, PV_DETAIL_STACKS);
    PV_TRY(pv_load(paths, NULL, &whole));
    if (whole.run.started <= 0)
        return pv_error_remedy(
            pv_error_new(PV_UNSUPPORTED, "'%s' does not tell when it was sampled", *paths),
            "leave out --since and --until");
    int64_t from = since_start(window.from, &whole), to = since_start(window.to, &whole);
    int64_t length = pv_profile_extent(&whole);
    if (to == 0 || from >= length) {
        PV_AUTO(pv_text) asked = {0}, there = {0};
        int64_t start = whole.run.started / PV_SECOND;
        pv_clock_words_range(window.from, window.to, &asked);
        pv_clock_words_range(start, start + (length + whole.run.started % PV_SECOND) / PV_SECOND,
                             &there);
        return pv_error_remedy(
            pv_error_new(PV_ABSENT, "nothing of '%s' is in %s", *paths, pv_text_string(&asked)),
            "it was sampled from %s", pv_text_string(&there));
    }
    filter->to = filter->to ? PV_MIN(from + filter->to, to) : to < length ? to : 0;
    filter->from += from;
    return NULL;
}

struct pv_error *pv_inputs_load(char **paths, const struct pv_settings *settings,
                                const struct pv_window *window, struct pv_profile *profile)
{
    struct pv_folder_options options = {window ? *window : PV_ALL_TIME,
                                        settings->record.view.processes};
    if (!window)
        PV_TRY(pv_windows_one(&settings->window_ends, pv_clock_today(), &options.window.span));
    struct pv_filter filter = settings->filter;
    bool has_window = pv_window_is_set(&options.window);
    pv_repeats_drop(paths);
    if (are_intervals(paths, has_window || pv_filter_has_span(&filter)))
        return pv_folder_load(paths, &options, &filter, profile);
    if (has_window)
        PV_TRY(narrow_to_window(paths, options.window.span, &filter));
    return pv_load(paths, &filter, profile);
}
