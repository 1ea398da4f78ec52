#include "cli/options/options.h"

#include "profile/analysis/episodes/search.h"
#include "recorder/launch/ending.h"

enum {
    DEFAULT_RATE = 100
};

static const struct pv_option general_options[] = {
    {"help", 'h', ~0U, NULL, "show this help", PV_FLAG(help)},
    {0},
};

/* In the order of --help. */
static const struct pv_option *const sections[] = {
    pv_agent_options, pv_upload_options, pv_dump_options,    pv_sampling_options, pv_heap_options,
    pv_diff_options,  pv_report_options, pv_reading_options, pv_top_options,      general_options,
};

const struct pv_option *pv_options_after(const struct pv_option *option, unsigned commands)
{
    bool has_passed = !option;
    for (size_t i = 0; i < PV_COUNT(sections); i++) {
        for (const struct pv_option *row = sections[i]; row->name; row++) {
            if (has_passed && (row->commands & commands))
                return row;
            has_passed |= row == option;
        }
    }
    return NULL;
}

void pv_settings_init(struct pv_settings *settings)
{
    *settings = (struct pv_settings){
        .record.sampler = {.rate = DEFAULT_RATE, .engine = pv_engine_names[0]},
        .record.stall_threshold = PV_USUAL_STALL_THRESHOLD,
        .record.kill_after = PV_DEFAULT_KILL_AFTER,
    };
}

void pv_settings_settle_view(struct pv_settings *settings)
{
    if (settings->nolineno || settings->function)
        settings->record.view.lines = settings->nolineno ? PV_LINES_NONE : PV_LINES_FUNCTION;
    settings->record.view.processes |= settings->record.sampler.subprocesses;
}

void pv_settings_release(struct pv_settings *settings)
{
    pv_text_release(&settings->my_code);
    PV_ARRAY_RELEASE(&settings->dump.pids);
    PV_ARRAY_RELEASE(&settings->container.roots);
}
