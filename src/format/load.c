#include "format/load.h"

#include "base/log.h"
#include "format/foreign.h"
#include "format/format.h"
#include "format/table.h"
#include "profile/analysis/episodes/search.h"

struct loader {
    const struct pv_filter *filter;
    struct pv_sum sum;
    bool is_only_input, lacks_times;
    int64_t elapsed; /* the whole length of the inputs so far */
};

static void loader_release(struct loader *loader)
{
    pv_sum_release(&loader->sum);
}

#define READER(name) &pv_##name##_reader,
static const struct pv_reader *const other_readers[] = {PV_READ_ONLY_FORMATS(READER)};

/* Collapsed stacks have no signature. They come first, as a name can start like any other format,
 * and last, for all their looser forms. */
static const struct pv_reader *choose_reader(struct pv_input *input)
{
    struct pv_cursor start = pv_input_peek(input, PV_READER_PEEK_SIZE);
    if (pv_raw_reader.recognises(start))
        return &pv_raw_reader;
    for (size_t i = 0; i < PV_COUNT(other_readers); i++)
        if (other_readers[i]->recognises(start))
            return other_readers[i];
    for (size_t i = 0; i < pv_format_count; i++)
        if (pv_formats[i].reader && pv_formats[i].reader->recognises(start))
            return pv_formats[i].reader;
    return &pv_raw_reader;
}

struct pv_error *pv_load_read(struct pv_reading *reading)
{
    const struct pv_reader *reader = choose_reader(reading->input);
    PV_AUTO_PTR(pv_error) foreign =
        pv_foreign_refusal(pv_input_peek(reading->input, PV_READER_PEEK_SIZE));
    PV_AUTO_PTR(pv_error) error = reader->read(reading);
    PV_AUTO_PTR(pv_error) failure = pv_input_failure(reading->input);
    if ((error || failure) && reader->is_guess && foreign)
        return PV_TAKE(foreign);
    if (failure)
        return PV_TAKE(failure);
    return PV_TAKE(error) ?: pv_reader_check_whole(reading->profile);
}

static struct pv_error *read_with_episodes(struct pv_reading *reading,
                                           const struct pv_filter *filter)
{
    struct pv_profile *part = reading->profile;
    if (filter->my_code)
        part->run.my_code = pv_profile_add_string(part, filter->my_code);
    PV_AUTO_PTR(pv_episode_search) search = pv_episode_search_begin(
        part, (struct pv_episode_options){filter->stall_threshold,
                                          .start = PV_MAX(reading->span.from, 0)});
    PV_TRY(pv_load_read(reading));
    part->run.is_complete &= reading->span.to >= part->run.duration;
    if (reading->has_times)
        pv_episode_search_finish(search, PV_MIN(reading->span.to, part->run.duration));
    return NULL;
}

static bool has_states(const struct pv_reading *reading)
{
    PV_EACH (total, &reading->profile->totals)
        if (total->state || total->category)
            return true;
    return reading->has_times || reading->profile->totals.count == 0;
}

struct pv_error *pv_load_check_mode(const struct pv_filter *filter,
                                    const struct pv_reading *reading)
{
    if (filter->has_mode && filter->mode != reading->profile->run.mode && !has_states(reading))
        return pv_error_remedy(
            pv_error_new(PV_UNSUPPORTED, "it does not tell which threads ran or held the GIL"),
            "leave out --mode");
    return NULL;
}

static struct pv_error *load_input(struct loader *loader, struct pv_input *input)
{
    const struct pv_filter *filter = loader->filter;
    struct pv_profile *whole = loader->sum.whole;
    PV_AUTO(pv_profile) part = {0};
    pv_profile_init(&part, PV_MAX(whole->detail, pv_filter_detail(filter)));
    part.run.mode = PV_MODE_UNKNOWN;
    struct pv_reading reading = {
        .input = input,
        .profile = &part,
        .span = {filter->from ? filter->from - loader->elapsed : INT64_MIN,
                 filter->to ? filter->to - loader->elapsed : INT64_MAX},
    };
    part.bins.origin = PV_MAX(reading.span.from, 0);
    PV_TRY(filter->stall_threshold ? read_with_episodes(&reading, filter) : pv_load_read(&reading));
    if (pv_filter_has_span(filter) && !reading.has_times && !reading.has_bins)
        return pv_error_remedy(pv_error_new(PV_UNSUPPORTED, "its samples have no times"),
                               "leave out --from, --to, --since and --until");
    PV_TRY(pv_load_check_mode(filter, &reading));
    if (part.run.duration < 0 || pv_profile_extent(&part) > PV_LONGEST_RUN - loader->elapsed)
        return pv_error_new(PV_MALFORMED, "it is past the limit of 100 years");
    loader->elapsed += pv_profile_extent(&part);
    bool has_enough = reading.has_times || (reading.has_bins && part.detail < PV_DETAIL_TIMELINE);
    loader->lacks_times |= !has_enough && part.totals.count;

    if (pv_filter_has_span(filter))
        pv_filter_clip(&part, reading.span);
    PV_TRY(pv_filter_apply(filter, &part));
    /* Merging also leaves behind the names and sources that a filter has made needless. */
    if (loader->is_only_input && !pv_filter_is_set(filter))
        pv_sum_take(&loader->sum, &part);
    else
        PV_TRY(pv_sum_add(&loader->sum, &part));
    return pv_reader_check_limits(whole);
}

static struct pv_error *choose_value(struct pv_profile *profile, const char *name,
                                     char *const *paths)
{
    /* Merging or narrowing can take the rate away, and with it the time. */
    if (!pv_values_type(profile, profile->shown_value).name)
        profile->shown_value = PV_VALUE_SAMPLES;
    struct pv_error *error = name ? pv_values_show(profile, name) : NULL;
    return error && !paths[1] ? pv_error_context(error, "in '%s'", *paths) : error;
}

struct pv_error *pv_load_finish(struct pv_sum *sum, const struct pv_filter *filter,
                                char *const *paths)
{
    struct pv_profile *profile = sum->whole;
    pv_sum_finish(sum);
    profile->run.is_uncounted =
        profile->totals.count && !profile->run.samples && !profile->run.ticks;
    if (profile->totals.count == 0 && pv_filter_is_set(filter))
        pv_log_note("no sample passes the filters");
    return choose_value(profile, filter->value, paths);
}

struct pv_error *pv_load(char *const *paths, const struct pv_filter *filter,
                         struct pv_profile *profile)
{
    static const struct pv_filter everything;
    PV_AUTO(loader) loader = {
        .filter = filter ?: &everything,
        .sum.whole = profile,
        .is_only_input = paths[0] && !paths[1],
    };
    for (char *const *path = paths; *path; path++) {
        PV_AUTO_PTR(pv_input) input = NULL;
        PV_TRY(pv_input_open(*path, &input));
        struct pv_error *error = load_input(&loader, input);
        if (error)
            return pv_error_context(error, "cannot read %s", pv_input_name(input));
    }
    if (loader.lacks_times)
        pv_profile_drop_times(profile);
    return pv_load_finish(&loader.sum, loader.filter, paths);
}
