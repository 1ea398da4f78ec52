#include "profile/example.h"

#include <string.h>

#include "base/alloc.h"
#include "unit.h"

static void add_process(struct pv_profile *profile, int32_t pid, pv_process_id parent,
                        const char *command, const char *runtime)
{
    struct pv_profile_process process = {.pid = pid, .parent = parent};
    process.command = pv_profile_add_string(profile, command);
    process.executable = pv_profile_add_string(profile, "/bin/python");
    process.runtime = pv_profile_add_string(profile, runtime);
    pv_profile_add_process(profile, process);
}

void example_init(struct pv_profile *profile)
{
    pv_profile_init(profile, PV_DETAIL_TIMELINE);
    profile->run.command = pv_profile_add_string(profile, "python app.py");
    profile->run.engine = pv_profile_add_string(profile, "remote");
    profile->run.rate = PV_SECOND / EXAMPLE_PERIOD;
    add_process(profile, 10, PV_NO_PROCESS, "python app.py", "Python v3.12.1");
    add_process(profile, 20, 0, "worker", "");
    pv_string_id name = pv_profile_add_string(profile, "MainThread");
    pv_profile_add_thread(profile, (struct pv_profile_thread){0, 10, 1000, .name = name});
    pv_profile_add_thread(profile, (struct pv_profile_thread){0, 11, 1100, .name = 0});
    pv_profile_add_thread(profile, (struct pv_profile_thread){1, 20, 2000, .name = 0});
}

struct pv_frame example_frame(struct pv_profile *profile, const char *name, int32_t line)
{
    struct pv_frame frame = {.line = line, .first_line = 1};
    frame.name = pv_profile_add_string(profile, name);
    frame.file = pv_profile_add_string(profile, "/srv/app.py");
    frame.short_file = pv_profile_add_string(profile, "app.py");
    return frame;
}

pv_stack_id example_call(struct pv_profile *profile, pv_stack_id caller, struct pv_frame frame)
{
    return pv_profile_add_stack(profile, caller, pv_profile_add_frame(profile, &frame));
}

pv_stack_id example_stack(struct pv_profile *profile, const char *frames)
{
    PV_AUTO_FREE char *copy = pv_strdup(frames);
    pv_stack_id stack = 0;
    for (char *rest = copy; rest;) {
        char *line = strsep(&rest, " ");
        const char *name = strsep(&line, ":");
        if (line)
            stack = example_call(profile, stack,
                                 example_frame(profile, name, (int32_t)strtol(line, NULL, 10)));
        else
            stack = pv_profile_add_stack(profile, stack, pv_profile_add_marker(profile, name));
    }
    return stack;
}

void example_run(struct pv_profile *profile, pv_thread_id thread, pv_stack_id stack, int count)
{
    for (int i = 0; i < count; i++) {
        struct pv_sample sample = {profile->run.duration, thread, stack, .state = PV_SAMPLE_ACTIVE,
                                   .weight = 1};
        pv_profile_add_sample(profile, &sample);
        profile->run.ticks++;
        profile->run.duration += EXAMPLE_PERIOD;
    }
}

char *example_text(example_writer *write, const struct pv_profile *profile, struct pv_view view)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    write(out, profile, &view);
    ck_assert_int_eq(fclose(out), 0);
    return text;
}

static json_t *parse(const char *text)
{
    json_error_t error;
    json_t *value = json_loads(text, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &error);
    ck_assert_msg(value, "%s in %.900s", error.text, text);
    return value;
}

json_t *example_json(example_writer *write, const struct pv_profile *profile, struct pv_view view)
{
    PV_AUTO_FREE char *text = example_text(write, profile, view);
    return parse(text);
}

void assert_json(const json_t *actual, const char *expected)
{
    PV_AUTO_FREE char *quoted = pv_strdup(expected);
    for (char *quote = quoted; (quote = strchr(quote, '\''));)
        *quote = '"';
    json_auto_t *wanted = parse(quoted);
    PV_AUTO_FREE char *shown = json_dumps(actual, JSON_ENCODE_ANY);
    ck_assert_msg(json_equal(actual, wanted), "got %s", shown ? shown : "nothing");
}
