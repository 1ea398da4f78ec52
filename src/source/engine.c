#include "source/engine.h"

#include <string.h>

#include "base/log.h"
#include "source/bpf/bpf.h"
#include "source/remote/remote.h"

const char *const pv_engine_names[] = {"auto", "bpf", "remote"};
const size_t pv_engine_name_count = PV_COUNT(pv_engine_names);

struct pv_error *pv_engine_start(const struct pv_engine_options *options, struct pv_engine **engine)
{
    if (strcmp(options->name, pv_remote_engine.name) == 0)
        return pv_remote_engine.start(options, engine);
    PV_AUTO_PTR(pv_error) error = pv_bpf_engine.start(options, engine);
    if (!error)
        return NULL;
    if (strcmp(options->name, pv_bpf_engine.name) == 0)
        return pv_error_context(PV_TAKE(error), "eBPF cannot be used");
    pv_log_note("eBPF cannot be used: %s; %s. Using the remote engine%s.", error->message,
                error->remedy, options->kernel ? ", which has no kernel frames" : "");
    return pv_remote_engine.start(options, engine);
}
