#include "resolve/process_tags.h"

#include "base/clock.h"
#include "host/application.h"

#define SHORTEST_READING_GAP (20 * PV_MILLISECOND)

/* The first ones are the tags. */
enum fact {
    FACT_COMMAND = PV_TAG_COUNT,
    FACT_EXECUTABLE,
    FACT_COUNT,
};

struct facts {
    struct pv_text texts[FACT_COUNT];
};

static void facts_release(struct facts *facts)
{
    for (int i = 0; i < FACT_COUNT; i++)
        pv_text_release(&facts->texts[i]);
}

static const char *text_of(const struct pv_process_tags *tags, int fact)
{
    const char *text = pv_text_string(&tags->texts);
    for (int i = 0; i < fact; i++)
        text += strlen(text) + 1;
    return text;
}

static void read_container(struct pv_containers *containers, struct pv_process *process,
                           struct facts *facts)
{
    const struct pv_container *container = pv_containers_find(containers, process);
    if (!container)
        return;
    pv_text_add(&facts->texts[PV_TAG_CONTAINER_ID], container->id.text);
    pv_text_add(&facts->texts[PV_TAG_CONTAINER_NAME], container->names.name);
    pv_text_add(&facts->texts[PV_TAG_POD], container->names.pod);
    pv_text_add(&facts->texts[PV_TAG_POD_NAMESPACE], container->names.pod_namespace);
}

static void read_application(const struct pv_process_tags *last, const struct pv_target *target,
                             struct facts *facts)
{
    struct pv_text *application = &facts->texts[PV_TAG_APPLICATION];
    const struct pv_runtime *runtime = pv_target_interpreter(target);
    if ((runtime && runtime->kind->language == PV_LANGUAGE_PYTHON) ||
        pv_application_is_python(pv_text_string(&facts->texts[FACT_EXECUTABLE])))
        pv_application_of(target->process, application);
    /* A new title overwrites the command line, and a worker can lose its parent. */

    if (!pv_text_length(application) && last->read_at)
        pv_text_add(application, text_of(last, PV_TAG_APPLICATION));
}

static void read_facts(const struct pv_process_tags *last, struct pv_tagger *tagger,
                       const struct pv_target *target, struct facts *facts)
{
    struct pv_process *process = target->process;
    pv_process_read_name(process);
    pv_text_add(&facts->texts[PV_TAG_NAME], process->name);
    pv_process_read_link(process, "exe", &facts->texts[FACT_EXECUTABLE]);
    if (tagger->exports_commands)
        pv_process_command(process, &facts->texts[FACT_COMMAND]);
    read_application(last, target, facts);
    read_container(&tagger->containers, process, facts);
}

static void renew(struct pv_process_tags *tags, struct pv_tagger *tagger, struct pv_target *target)
{
    PV_AUTO(facts) facts = {0};
    read_facts(tags, tagger, target, &facts);
    /* After an exec they would be of another program. */
    bool are_its_own = target->process->at_random_address ? !pv_process_has_execed(target->process)
                                                          : pv_process_read_name(target->process);
    if (!tags->read_at || are_its_own) {
        pv_text_cut(&tags->texts, 0);
        for (int i = 0; i < FACT_COUNT; i++) {
            const char *text = pv_text_string(&facts.texts[i]);
            pv_text_add_bytes(&tags->texts, text, strlen(text) + 1);
        }
    }
    tags->read_at = pv_clock_now();
}

/* Many programs give themselves another name or title soon after their start. So a process is read
 * again each time that its age has doubled, and when it turns out to have a runtime. */
bool pv_process_tags_are_stale(const struct pv_process_tags *tags, const struct pv_target *target,
                               const struct pv_profile_process *entry)
{
    int64_t age = tags->read_at - target->image_seen_at;
    return (*pv_target_title(target) && !entry->runtime) ||
           pv_clock_now() - tags->read_at > PV_MAX(age, SHORTEST_READING_GAP);
}

struct pv_profile_process pv_process_tags_read(struct pv_process_tags *tags,
                                               struct pv_tagger *tagger, struct pv_target *target,
                                               struct pv_profile *profile)
{
    renew(tags, tagger, target);
    pv_string_id ids[FACT_COUNT];
    for (int i = 0; i < FACT_COUNT; i++)
        ids[i] = pv_profile_add_string(profile, text_of(tags, i));
    struct pv_profile_process entry = {
        .pid = target->process->pid,
        .parent = PV_NO_PROCESS,
        .command = ids[FACT_COMMAND] ?: ids[PV_TAG_NAME],
        .executable = ids[FACT_EXECUTABLE],
        .runtime = pv_profile_add_string(profile, pv_target_title(target)),
    };
    memcpy(entry.tags, ids, sizeof(entry.tags));
    return entry;
}
