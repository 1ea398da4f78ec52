#include "resolve/draft.h"

#include "base/alloc.h"

struct pv_draft *pv_draft_keep(const struct pv_draft *draft)
{
    struct pv_draft *kept = PV_NEW(struct pv_draft);
    *kept = (struct pv_draft){
        .root = draft->root,
        .reaches_root = draft->reaches_root,
        .anchors_are_odd = draft->anchors_are_odd,
        .interpreter_code = draft->interpreter_code,
        .runtime_module = draft->runtime_module,
        .references = 1,
    };
    PV_RESERVE(&kept->frames, draft->frames.count);
    PV_EACH (frame, &draft->frames)
        PV_PUSH(&kept->frames, *frame);
    PV_RESERVE(&kept->native, draft->native.count);
    PV_EACH (frame, &draft->native) {
        pv_module_hold(frame->module);
        PV_PUSH(&kept->native, *frame);
    }
    PV_EACH (name, &draft->names)
        PV_PUSH(&kept->names, *name);
    PV_EACH (frame, &draft->kernel)
        PV_PUSH(&kept->kernel, *frame);
    return kept;
}

void pv_draft_trim(struct pv_draft *kept)
{
    PV_EACH (frame, &kept->native)
        pv_module_drop(frame->module);
    pv_draft_release(kept);
}

void pv_draft_drop(struct pv_draft *kept)
{
    if (!kept || --kept->references)
        return;
    pv_draft_trim(kept);
    free(kept);
}

void pv_draft_release(struct pv_draft *draft)
{
    PV_ARRAY_RELEASE(&draft->frames);
    PV_ARRAY_RELEASE(&draft->native);
    PV_ARRAY_RELEASE(&draft->names);
    PV_ARRAY_RELEASE(&draft->kernel);
}
