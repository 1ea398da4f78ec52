#include "resolve/stack/unresolved.h"

#include "base/alloc.h"

struct pv_unresolved *pv_unresolved_keep(const struct pv_unresolved *unresolved)
{
    struct pv_unresolved *kept = PV_NEW(struct pv_unresolved);
    *kept = (struct pv_unresolved){
        .root = unresolved->root,
        .reaches_root = unresolved->reaches_root,
        .anchors_are_odd = unresolved->anchors_are_odd,
        .evaluator = unresolved->evaluator,
        .runtime_module = unresolved->runtime_module,
        .references = 1,
    };
    PV_RESERVE(&kept->frames, unresolved->frames.count);
    PV_EACH (frame, &unresolved->frames)
        PV_PUSH(&kept->frames, *frame);
    PV_RESERVE(&kept->native, unresolved->native.count);
    PV_EACH (frame, &unresolved->native) {
        pv_module_hold(frame->module);
        PV_PUSH(&kept->native, *frame);
    }
    PV_EACH (name, &unresolved->names)
        PV_PUSH(&kept->names, *name);
    PV_EACH (frame, &unresolved->kernel)
        PV_PUSH(&kept->kernel, *frame);
    return kept;
}

void pv_unresolved_trim(struct pv_unresolved *kept)
{
    PV_EACH (frame, &kept->native)
        pv_module_drop(frame->module);
    pv_unresolved_release(kept);
}

void pv_unresolved_hold(struct pv_unresolved *kept)
{
    if (kept)
        kept->references++;
}

void pv_unresolved_drop(struct pv_unresolved *kept)
{
    if (!kept || --kept->references)
        return;
    pv_unresolved_trim(kept);
    free(kept);
}

void pv_unresolved_release(struct pv_unresolved *unresolved)
{
    PV_ARRAY_RELEASE(&unresolved->frames);
    PV_ARRAY_RELEASE(&unresolved->native);
    PV_ARRAY_RELEASE(&unresolved->names);
    PV_ARRAY_RELEASE(&unresolved->kernel);
}
