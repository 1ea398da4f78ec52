#include "agent/description.h"

#include <sys/utsname.h>

#include "base/alloc.h"
#include "host/application.h"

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

/* What is kept with a target. */
struct description {
    unsigned image;
    char texts[]; /* a string for each fact */
};

static const char *text_of(const struct description *description, int fact)
{
    const char *text = description->texts;
    for (int i = 0; i < fact; i++)
        text += strlen(text) + 1;
    return text;
}

void pv_describe_run(const struct pv_agent_options *options, struct pv_profile *profile)
{
    struct utsname host = {0};
    uname(&host);
    profile->run.host = pv_profile_add_string(profile, options->host_name ?: host.nodename);
    profile->run.service = pv_profile_add_string(profile, options->service ?: "");
    profile->run.command = profile->run.host;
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

static void read_application(const struct pv_target *target, struct facts *facts)
{
    struct pv_text *application = &facts->texts[PV_TAG_APPLICATION];
    if (target->runtime || pv_application_is_python(pv_text_string(&facts->texts[FACT_EXECUTABLE])))
        pv_application_of(target->process, application);
    /* A new title overwrites the command line, and a worker can lose its parent. */
    const struct description *last = target->description;
    if (!pv_text_length(application) && last && last->image == target->image)
        pv_text_add(application, text_of(last, PV_TAG_APPLICATION));
}

static void read_facts(const struct pv_agent_options *options, struct pv_containers *containers,
                       const struct pv_target *target, struct facts *facts)
{
    struct pv_process *process = target->process;
    pv_process_read_name(process);
    pv_text_add(&facts->texts[PV_TAG_NAME], process->name);
    pv_process_read_link(process, "exe", &facts->texts[FACT_EXECUTABLE]);
    if (options->exports_commands)
        pv_process_command(process, &facts->texts[FACT_COMMAND]);
    read_application(target, facts);
    read_container(containers, process, facts);
}

static struct description *pack(const struct facts *facts, unsigned image)
{
    PV_AUTO(pv_text) packed = {0};
    for (int i = 0; i < FACT_COUNT; i++) {
        const char *text = pv_text_string(&facts->texts[i]);
        pv_text_add_bytes(&packed, text, strlen(text) + 1);
    }
    struct description *description = pv_alloc(sizeof(*description) + pv_text_length(&packed), 1);
    description->image = image;
    memcpy(description->texts, pv_text_string(&packed), pv_text_length(&packed));
    return description;
}

static void renew(const struct pv_agent_options *options, struct pv_containers *containers,
                  struct pv_target *target)
{
    PV_AUTO(facts) facts = {0};
    read_facts(options, containers, target, &facts);
    /* After an exec they would be of another program. */
    bool are_its_own = target->process->exec_mark_address ? !pv_process_has_execed(target->process)
                                                          : pv_process_read_name(target->process);
    if (target->description && !are_its_own)
        return;
    free(target->description);
    target->description = pack(&facts, target->image);
}

struct pv_profile_process pv_describe_process(const struct pv_agent_options *options,
                                              struct pv_containers *containers,
                                              struct pv_target *target, struct pv_profile *profile)
{
    renew(options, containers, target);
    pv_string_id ids[FACT_COUNT];
    for (int i = 0; i < FACT_COUNT; i++)
        ids[i] = pv_profile_add_string(profile, text_of(target->description, i));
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
