#include "recorder/pypy/start.h"

#include "base/log.h"
#include "recorder/pypy/engine.h"
#include "source/remote/remote.h"

static void drop_flags(struct pv_sampler_options *options)
{
    struct pv_resolver_options *resolver = &options->resolver;
    const struct {
        bool is_set;
        const char *name;
    } flags[] = {
        {options->native, resolver->keeps_plumbing ? "--native-all" : "--native"},
        {options->kernel, "--kernel"},
        {resolver->marks_collections, "--gc"},
        {resolver->tasks != PV_TASKS_IGNORED, "--tasks"},
    };
    PV_AUTO(pv_text) names = {0};
    for (size_t i = 0; i < PV_COUNT(flags); i++)
        if (flags[i].is_set)
            pv_text_printf(&names, "%s%s", pv_text_length(&names) ? ", " : "", flags[i].name);
    if (pv_text_length(&names))
        pv_log_note("ignoring %s, as PyPy reports only its threads' Python frames%s",
                    pv_text_string(&names),
                    options->native ? "; --engine remote gives native frames instead" : "");
    options->native = options->kernel = resolver->marks_collections = false;
    resolver->tasks = PV_TASKS_IGNORED;
    options->no_attribution = true;
}

struct pv_error *pv_pypy_start_prepare(struct pv_pypy_start *start, char *const **program,
                                       struct pv_sampler_options *options)
{
    bool has_engine = strcmp(options->engine, pv_engine_names[0]) != 0;
    if (!*program || has_engine || !pv_pypy_command_parse(&start->command, *program))
        return NULL;
    if (options->mode == PV_MODE_GIL)
        return pv_error_remedy(
            pv_error_new(PV_UNSUPPORTED, "PyPy does not tell which thread holds the GIL"),
            "use --mode cpu or --mode wall");
    PV_TRY(pv_pypy_bootstrap_open(&start->bootstrap, &start->command, options->subprocesses));
    drop_flags(options);
    options->engine = pv_remote_engine.name;
    *program = start->command.words.items;
    return NULL;
}

struct pv_error *pv_pypy_start_await(struct pv_pypy_start *start, struct pv_signals *signals)
{
    if (!start->bootstrap.is_open)
        return NULL;
    pv_pypy_bootstrap_note_start(&start->bootstrap);
    for (;;) {
        enum pv_wake wake =
            pv_signals_wait_or_poll(signals, pv_clock_now() + PV_SECOND, start->bootstrap.gate, -1);
        if (wake == PV_WAKE_SUSPEND)
            pv_signals_suspend();
        else if (wake == PV_WAKE_STOP)
            return pv_error_new(PV_ABSENT, "interrupted before PyPy had started");
        else if (wake == PV_WAKE_READABLE)
            return pv_pypy_bootstrap_has_arrived(&start->bootstrap)
                       ? NULL
                       : pv_error_new(PV_GONE, "PyPy ended before it ran the program");
    }
}

struct pv_error *pv_pypy_start_finish(struct pv_pypy_start *start, struct pv_sampler *sampler)
{
    if (!start->bootstrap.is_open)
        return NULL;
    PV_TRY(pv_pypy_engine_install(sampler, start->bootstrap.output));
    pv_pypy_bootstrap_release(&start->bootstrap);
    return NULL;
}

void pv_pypy_start_release(struct pv_pypy_start *start)
{
    pv_pypy_bootstrap_release(&start->bootstrap);
    pv_pypy_command_release(&start->command);
}
