#include "runtime/runtime.h"

#include <stdio.h>
#include <string.h>

void pv_runtime_entitle(struct pv_runtime *runtime, const char *version)
{
    int length = (int)strspn(version, "0123456789.");
    snprintf(runtime->title, sizeof(runtime->title), "%s%s%.*s", runtime->kind->name,
             length ? " v" : "", length, version);
}

struct pv_error *pv_runtime_not_started(const struct pv_image *image, const char *name)
{
    struct pv_error *error = pv_error_remedy(
        pv_error_new(PV_ABSENT, "process %d has loaded %s (%s), but is not running it",
                     image->process->pid, name, image->first->path),
        "the interpreter has yet to start, or has shut down; try again while it runs");
    error->is_early = true;
    return error;
}
