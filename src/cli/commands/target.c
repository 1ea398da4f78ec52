#include "cli/commands/target.h"

static struct pv_error *settle_mode(struct pv_settings *settings)
{
    if (!settings->gil && !settings->idle)
        return NULL;
    /* Both together ask for the GIL's holder even while it sleeps, which is what that mode gives.
     */
    enum pv_mode mode = settings->gil ? PV_MODE_GIL : PV_MODE_WALL;
    if (settings->mode_name && settings->record.sampler.mode != mode)
        return pv_error_new(PV_USAGE, "--%s contradicts --mode %s", settings->gil ? "gil" : "idle",
                            settings->mode_name);
    settings->record.sampler.mode = mode;
    return NULL;
}

/* A suspended task uses neither a CPU nor the GIL. */
static struct pv_error *settle_tasks(struct pv_settings *settings)
{
    struct pv_sampler_options *options = &settings->record.sampler;
    if (!settings->record.view.tasks)
        return NULL;
    if ((settings->mode_name || settings->gil) && options->mode != PV_MODE_WALL)
        return pv_error_new(PV_USAGE, "--tasks contradicts --mode %s, as it samples waiting",
                            pv_mode_names[options->mode]);
    options->mode = PV_MODE_WALL;
    options->resolver.tasks = PV_TASKS_SAMPLED;
    return NULL;
}

static struct pv_error *settle_container(struct pv_settings *settings)
{
    struct pv_container_settings *container = &settings->container;
    struct pv_record_options *options = &settings->record;
    if (options->pid || options->program)
        return pv_error_new(PV_USAGE, "--container contradicts %s",
                            options->pid ? "--pid" : "a program to run");
    PV_TRY(pv_container_search(container->host_root, container->name, &container->roots));
    options->pid = container->roots.items[0];
    options->other_pids = container->roots.items + 1;
    options->other_pid_count = container->roots.count - 1;
    return NULL;
}

struct pv_error *pv_target_settle(struct pv_settings *settings, char **words)
{
    struct pv_record_options *options = &settings->record;
    options->program = *words ? words : NULL;
    if (settings->container.name)
        PV_TRY(settle_container(settings));
    if (options->pid && options->program)
        return pv_error_new(PV_USAGE, "give either --pid or a program to run, not both");
    if (!options->pid && !options->program)
        return pv_error_new(PV_USAGE, "give --pid PID, or a program to run after '--'");
    if (settings->has_kill_after && !(options->program && options->duration))
        return pv_error_new(PV_USAGE, "--kill-after needs --duration and a program to run");
    PV_TRY(settle_mode(settings));
    PV_TRY(settle_tasks(settings));
    if (options->sampler.blocking && options->sampler.nonblocking)
        return pv_error_new(PV_USAGE, "--blocking contradicts --nonblocking");
    pv_settings_settle_view(settings);
    return NULL;
}

struct pv_error *pv_target_check_existing(const struct pv_settings *settings, char **words)
{
    const struct pv_dump_settings *dump = &settings->dump;
    if (*words)
        return pv_error_new(PV_USAGE, "unexpected argument '%s'; a process is given with --pid",
                            *words);
    if (settings->container.name && (dump->pids.count || dump->core))
        return pv_error_new(PV_USAGE, "--container contradicts --%s", dump->core ? "core" : "pid");
    if (!dump->pids.count && !dump->core && !settings->container.name)
        return pv_error_new(PV_USAGE, "give the process with --pid PID, or --core FILE");
    if (dump->core && (dump->pids.count || settings->record.sampler.subprocesses))
        return pv_error_new(PV_USAGE, "--core contradicts --%s",
                            dump->pids.count ? "pid" : "subprocesses");
    if (dump->root && !dump->core)
        return pv_error_new(PV_USAGE, "--root needs --core");
    return NULL;
}
