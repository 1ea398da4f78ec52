#include "recorder/launch/self_sampling.h"

#include <string.h>

#include "base/clock.h"
#include "base/log.h"

static void drop_flags(struct pv_sampler_options *options, const char *runtime)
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
        {options->labels.requests, "--requests"},
        {options->labels.variable_count, "--label-var"},
    };
    PV_AUTO(pv_text) names = {0};
    for (size_t i = 0; i < PV_COUNT(flags); i++)
        if (flags[i].is_set)
            pv_text_printf(&names, "%s%s", pv_text_length(&names) ? ", " : "", flags[i].name);
    if (pv_text_length(&names))
        pv_log_note("ignoring %s, as %s reports only its threads' Python frames%s",
                    pv_text_string(&names), runtime,
                    options->native ? "; --engine remote gives native frames instead" : "");
    options->native = options->kernel = resolver->marks_collections = false;
    resolver->tasks = PV_TASKS_IGNORED;
    options->labels = (struct pv_wanted_labels){0};
    options->no_attribution = true;
}

struct pv_error *pv_self_sampling_prepare(struct pv_self_sampling *self, char *const **program,
                                          struct pv_sampler_options *options)
{
    if (!*program || strcmp(options->engine, pv_engine_names[0]) != 0)
        return NULL;
    for (const struct pv_runtime_kind *const *kind = pv_runtime_kinds; *kind && !self->launch;
         kind++)
        if ((*kind)->self_sampler)
            PV_TRY((*kind)->self_sampler->prepare(*program, options->subprocesses, &self->launch));
    if (!self->launch)
        return NULL;

    const struct pv_runtime_kind *kind = self->launch->kind;
    if (options->mode == PV_MODE_GIL && !kind->gil)
        return pv_error_remedy(
            pv_error_new(PV_UNSUPPORTED, "%s does not tell which thread holds the GIL", kind->name),
            "use --mode cpu or --mode wall");
    drop_flags(options, kind->name);
    options->launch = self->launch;
    *program = self->launch->arguments;
    return NULL;
}

struct pv_error *pv_self_sampling_await(struct pv_self_sampling *self, struct pv_signals *signals)
{
    if (!self->launch)
        return NULL;
    const struct pv_runtime_kind *kind = self->launch->kind;
    kind->self_sampler->note_start(self->launch);
    for (;;) {
        enum pv_wake wake =
            pv_signals_wait_or_poll(signals, pv_clock_now() + PV_SECOND, &self->launch->gate, 1);
        if (wake == PV_WAKE_SUSPEND)
            pv_signals_suspend();
        else if (wake == PV_WAKE_STOP)
            return pv_error_new(PV_ABSENT, "interrupted before %s had started", kind->name);
        else if (wake == PV_WAKE_READABLE)
            return kind->self_sampler->has_arrived(self->launch)
                       ? NULL
                       : pv_error_new(PV_GONE, "%s ended before it ran the program", kind->name);
    }
}

void pv_self_sampling_open_gate(struct pv_self_sampling *self)
{
    if (self->launch)
        self->launch->kind->self_sampler->open_gate(self->launch);
}

void pv_self_sampling_release(struct pv_self_sampling *self)
{
    if (self->launch)
        self->launch->kind->self_sampler->free_launch(self->launch);
}
