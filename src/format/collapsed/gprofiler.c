#include "format/collapsed/gprofiler.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json_writer.h"
#include "format/stats.h"
#include "profile/view/captions.h"

/* Processes that read alike are one source, and their stacks are merged. */
struct sources {
    struct pv_intern applications; /* as JSON */
    struct pv_intern containers;
    struct pv_intern prefixes; /* all that comes before the frames */
    PV_ARRAY(uint32_t) prefix_of_process;
    PV_ARRAY(bool) is_python; /* by prefix */
};

static void sources_release(struct sources *sources)
{
    pv_intern_release(&sources->applications);
    pv_intern_release(&sources->containers);
    pv_intern_release(&sources->prefixes);
    PV_ARRAY_RELEASE(&sources->prefix_of_process);
    PV_ARRAY_RELEASE(&sources->is_python);
}

struct pv_gprofiler_time pv_gprofiler_time_of(int64_t seconds_since_epoch)
{
    struct pv_gprofiler_time result = {""};
    struct tm parts;
    if (gmtime_r(&(time_t){seconds_since_epoch}, &parts))
        strftime(result.text, sizeof(result.text), "%Y-%m-%dT%H:%M:%S", &parts);
    return result;
}

static uint32_t intern_text(struct pv_intern *table, const struct pv_text *text)
{
    return pv_intern_add(table, pv_text_string(text), pv_text_length(text));
}

static void add_member(struct pv_json_writer *json, const char *key, const char *value)
{
    if (*value)
        pv_json_put_string(json, key, value);
}

#define PYTHON_KEY "python_version"

/* By how a runtime's title starts. */
static const char *version_key(const char *title)
{
    static const struct {
        const char *start, *key;
    } keys[] = {{"Java", "java_version"}, {"Node", "node_version"}, {"Ruby", "ruby_version"}};
    for (size_t i = 0; i < PV_COUNT(keys); i++)
        if (strncmp(title, keys[i].start, strlen(keys[i].start)) == 0)
            return keys[i].key;
    return PYTHON_KEY;
}

static uint32_t add_application(struct sources *sources, const struct pv_profile *profile,
                                const struct pv_profile_process *process)
{
    PV_AUTO(pv_json_writer) object = {0};
    pv_json_begin_object(&object, NULL);
    add_member(&object, "exe", pv_profile_string(profile, process->executable));
    const char *title = pv_profile_string(profile, process->runtime);
    add_member(&object, version_key(title), title);
    if (process->command != process->tags[PV_TAG_NAME])
        add_member(&object, "command", pv_profile_string(profile, process->command));
    for (int tag = PV_TAG_NAME + 1; tag < PV_TAG_COUNT; tag++)
        add_member(&object, pv_tag_names[tag], pv_profile_string(profile, process->tags[tag]));
    /* The first is null, for a process of which nothing is known. */
    if (!object.has_sibling)
        return 0;
    pv_json_end_object(&object);
    return intern_text(&sources->applications, &object.text);
}

static void add_source(struct sources *sources, const struct pv_profile *profile,
                       const struct pv_profile_process *process)
{
    const char *container = pv_profile_string(profile, process->tags[PV_TAG_CONTAINER_NAME]);
    if (*container)
        pv_intern_add(&sources->containers, container, strlen(container));
    PV_AUTO(pv_text) prefix = {0};
    pv_text_printf(&prefix, "%" PRIu32 ";", add_application(sources, profile, process));
    pv_text_add_escaped(&prefix, container, PV_ESCAPE_COLLAPSED);
    pv_text_add(&prefix, ";");
    pv_text_add_escaped(&prefix, pv_profile_string(profile, process->tags[PV_TAG_NAME]),
                        PV_ESCAPE_COLLAPSED);
    if (process->tags[PV_TAG_APPLICATION]) {
        pv_text_add(&prefix, ";appid: ");
        pv_text_add_escaped(&prefix, pv_profile_string(profile, process->tags[PV_TAG_APPLICATION]),
                            PV_ESCAPE_COLLAPSED);
    }
    uint32_t id = intern_text(&sources->prefixes, &prefix);
    PV_PUSH(&sources->prefix_of_process, id);
    const char *title = pv_profile_string(profile, process->runtime);
    if (id == sources->is_python.count)
        PV_PUSH(&sources->is_python, *title && strcmp(version_key(title), PYTHON_KEY) == 0);
}

static void put_metadata(struct pv_json_writer *json, const struct pv_profile *profile)
{
    const struct pv_run *run = &profile->run;
    struct pv_gprofiler_time end = pv_gprofiler_time_of((run->started + run->duration) / PV_SECOND);
    pv_json_begin_object(json, "metadata");
    pv_json_put_string(json, "agent_version", PV_VERSION);
    pv_json_put_string(json, "hostname", pv_profile_string(profile, run->host));
    pv_json_put_string(json, "start_time", pv_gprofiler_time_of(run->started / PV_SECOND).text);
    pv_json_put_string(json, "end_time", end.text);
    pv_json_put_string(json, "current_time", end.text);
    pv_json_put_string(json, "profiling_mode", pv_mode_names[run->mode]);
    pv_json_begin_object(json, "run_arguments");
    pv_json_put_uint(json, "frequency", run->rate);
    pv_json_put_string_or_null(json, "service_name", pv_profile_string(profile, run->service));
    pv_json_end_object(json);
    pv_json_end_object(json);
}

static void put_counters(struct pv_json_writer *json, const struct pv_profile *profile)
{
    const struct pv_run *run = &profile->run;
    pv_json_begin_object(json, "pitviper");
    pv_json_put_string(json, "engine", pv_profile_string(profile, run->engine));
    pv_json_put_int(json, "start_ns", run->started);
    pv_json_put_int(json, "duration_ns", run->duration);
    pv_json_put_uint(json, "samples", run->samples);
    pv_stats_put_losses(json, run);
    pv_json_end_object(json);
}

/* It starts with PV_GPROFILER_SIGNATURE. */
static void put_header(FILE *out, const struct pv_profile *profile, const struct sources *sources)
{
    fputs("# ", out);
    PV_AUTO(pv_json_writer) writer = {.out = out};
    struct pv_json_writer *json = &writer;
    pv_json_begin_object(json, NULL);
    pv_json_put_string(json, "generator", "pitviper");
    pv_json_begin_array(json, "containers");
    for (uint32_t i = 0; i < pv_intern_count(&sources->containers); i++)
        pv_json_put_string(json, NULL, pv_intern_bytes(&sources->containers, i));
    pv_json_end_array(json);
    pv_json_put_bool(json, "container_names_enabled", true);
    put_metadata(json, profile);
    pv_json_begin_object(json, "metrics");
    pv_json_put_null(json, "cpu_avg");
    pv_json_put_null(json, "mem_avg");
    pv_json_end_object(json);
    pv_json_begin_array(json, "application_metadata");
    for (uint32_t i = 0; i < pv_intern_count(&sources->applications); i++)
        pv_json_put_encoded(json, NULL, pv_intern_bytes(&sources->applications, i));
    pv_json_end_array(json);
    pv_json_put_bool(json, "application_metadata_enabled", true);
    pv_json_put_string(json, "profiling_mode", pv_mode_names[profile->run.mode]);
    put_counters(json, profile);
    pv_json_end_object(json);
}

static const struct {
    const char *suffix;
    bool has_place;
} spellings[PV_FRAME_KIND_COUNT] = {
    [PV_FRAME_PYTHON] = {"_[p]", true},  [PV_FRAME_NATIVE] = {"", false},
    [PV_FRAME_KERNEL] = {"_[k]", false}, [PV_FRAME_MARKER] = {"", false},
    [PV_FRAME_JAVA] = {"_[j]", true},    [PV_FRAME_JAVASCRIPT] = {"", true},
    [PV_FRAME_RUBY] = {"_[rb]", true},
};

static void put_frame(FILE *out, struct pv_captions *captions, pv_frame_id id, bool is_python)
{
    const struct pv_caption *caption =
        pv_captions_get(captions, pv_captions_of_frame(captions, id));
    enum pv_frame_kind kind = pv_profile_frame(captions->profile, id)->kind;
    fputc(';', out);
    fwrite(caption->text, 1, spellings[kind].has_place ? strlen(caption->text) : caption->name_size,
           out);
    fputs(kind == PV_FRAME_NATIVE && is_python ? "_[pn]" : spellings[kind].suffix, out);
}

static uint64_t key_of(const struct pv_profile *profile, const struct sources *sources,
                       const struct pv_total *total)
{
    pv_process_id process = profile->threads.items[total->thread].process;
    return pv_map_pair(sources->prefix_of_process.items[process], total->stack);
}

static void put_stacks(FILE *out, struct pv_captions *captions, const struct sources *sources)
{
    const struct pv_profile *profile = captions->profile;
    PV_AUTO(pv_map) counts = {0};
    PV_EACH (total, &profile->totals)
        *pv_map_slot(&counts, key_of(profile, sources, total)) += total->count;
    PV_AUTO_ARRAY PV_ARRAY(pv_frame_id) frames = {0};
    PV_EACH (total, &profile->totals) {
        uint64_t key = key_of(profile, sources, total);
        uint64_t *count = pv_map_slot(&counts, key);
        if (!*count)
            continue;
        uint32_t prefix = (uint32_t)(key >> 32);
        fputs(pv_intern_bytes(&sources->prefixes, prefix), out);
        for (pv_stack_id id = total->stack; id; id = profile->stacks.items[id].caller)
            PV_PUSH(&frames, profile->stacks.items[id].frame);
        while (frames.count)
            put_frame(out, captions, frames.items[--frames.count],
                      sources->is_python.items[prefix]);
        fprintf(out, " %" PRIu64 "\n", *count);
        *count = 0;
    }
}

void pv_gprofiler_write(FILE *out, const struct pv_profile *profile, const struct pv_view *view)
{
    PV_AUTO(sources) sources = {0};
    pv_intern_add(&sources.applications, "null", strlen("null"));
    PV_EACH (process, &profile->processes)
        add_source(&sources, profile, process);
    put_header(out, profile, &sources);

    PV_AUTO(pv_captions) captions = {0};
    struct pv_view whole_paths = {.lines = view->lines, .full_filenames = true};
    pv_captions_init(&captions, profile, &whole_paths, PV_ESCAPE_COLLAPSED);
    put_stacks(out, &captions, &sources);
}
