#include "engine/engine.h"

#include <string.h>

#include "engine/remote/remote.h"

const char *const pv_engine_names[] = {"auto", "remote"};
const size_t pv_engine_name_count = PV_COUNT(pv_engine_names);

/* In order of preference. */
static const struct pv_engine_kind *const kinds[] = {
    &pv_remote_engine,
};

struct pv_error *pv_engine_start(const struct pv_engine_options *options, struct pv_engine **engine)
{
    for (size_t i = 0; i < PV_COUNT(kinds); i++)
        if (strcmp(options->name, "auto") == 0 || strcmp(options->name, kinds[i]->name) == 0)
            return kinds[i]->start(options, engine);
    return pv_error_new(PV_USAGE, "there is no engine '%s'", options->name);
}
