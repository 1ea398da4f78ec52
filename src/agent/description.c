#include "agent/description.h"

#include <sys/utsname.h>

#include "base/alloc.h"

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

void pv_describe_run(const struct pv_agent_options *options, struct pv_profile *profile)
{
    (void)options;
    struct utsname host;
    if (uname(&host) == 0)
        profile->run.host = pv_profile_add_string(profile, host.nodename);
    profile->run.command = profile->run.host;
}

static void read_facts(const struct pv_agent_options *options, struct pv_process *process,
                       struct facts *facts)
{
    pv_process_read_name(process);
    pv_text_add(&facts->texts[PV_TAG_NAME], process->name);
    pv_process_read_link(process, "exe", &facts->texts[FACT_EXECUTABLE]);
    if (options->exports_commands)
        pv_process_command(process, &facts->texts[FACT_COMMAND]);
}

/* One block of strings, in the order of the facts. */
static char *pack(const struct facts *facts)
{
    PV_AUTO(pv_text) packed = {0};
    for (int i = 0; i < FACT_COUNT; i++) {
        const char *text = pv_text_string(&facts->texts[i]);
        pv_text_add_bytes(&packed, text, strlen(text) + 1);
    }
    return memcpy(pv_alloc(pv_text_length(&packed), 1), pv_text_string(&packed),
                  pv_text_length(&packed));
}

static void renew(const struct pv_agent_options *options, struct pv_subject *subject)
{
    PV_AUTO(facts) facts = {0};
    read_facts(options, subject->process, &facts);
    /* After an exec they would be of another program. */
    bool are_its_own = subject->process->exec_mark_address
                           ? !pv_process_image_changed(subject->process)
                           : pv_process_read_name(subject->process);
    if (subject->description && !are_its_own)
        return;
    free(subject->description);
    subject->description = pack(&facts);
}

struct pv_profile_process pv_describe_process(const struct pv_agent_options *options,
                                              struct pv_subject *subject,
                                              struct pv_profile *profile)
{
    renew(options, subject);
    pv_string_id ids[FACT_COUNT];
    const char *text = subject->description;
    for (int i = 0; i < FACT_COUNT; i++, text += strlen(text) + 1)
        ids[i] = pv_profile_add_string(profile, text);
    struct pv_profile_process entry = {
        .pid = subject->process->pid,
        .parent = PV_NO_PROCESS,
        .command = ids[FACT_COMMAND] ?: ids[PV_TAG_NAME],
        .executable = ids[FACT_EXECUTABLE],
        .runtime = subject->runtime ? pv_profile_add_string(profile, subject->runtime->title) : 0,
    };
    memcpy(entry.tags, ids, sizeof(entry.tags));
    return entry;
}
