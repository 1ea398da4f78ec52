#include "resolve/stack/generated.h"

#include "resolve/stack/frame_names.h"

enum {
    REMEMBERED_LIMIT = 90000 /* fills a table of 2 MB, which then starts anew */
};

static pv_frame_id add_frame(struct pv_profile *profile, const struct pv_jit_name *name)
{
    if (name->is_hidden)
        return PV_UNRESOLVED_HIDDEN;
    struct pv_frame frame = {
        .name = pv_profile_add_string(profile, name->function),
        .file = pv_profile_add_string(profile, name->file),
        .short_file = pv_profile_add_string(profile, name->short_file),
        .line = name->line,
        .first_line = name->line,
        .kind = pv_frame_kind_of(name->language),
    };
    if (frame.kind == PV_FRAME_NATIVE)
        frame.module = pv_profile_add_string(profile, PV_GENERATED_MODULE);
    return pv_profile_add_frame(profile, &frame);
}

static pv_frame_id name_frame(struct pv_generated *generated, struct pv_profile *profile,
                              struct pv_jit *jit, const struct pv_native_frame *frame)
{
    struct pv_jit_entry entry;
    if (!pv_jit_find(jit, frame, &entry))
        return PV_UNRESOLVED_UNNAMED;
    const uint64_t *known = pv_map_find(&generated->frames, entry.identity);
    if (known)
        return (pv_frame_id)*known;
    struct pv_jit_name name;
    if (!pv_jit_describe(jit, &entry, &name))
        return PV_UNRESOLVED_UNNAMED;
    if (generated->frames.count >= REMEMBERED_LIMIT)
        pv_map_clear(&generated->frames);
    pv_frame_id id = add_frame(profile, &name);
    *pv_map_slot(&generated->frames, entry.identity) = id;
    return id;
}

void pv_generated_name(struct pv_generated *generated, struct pv_profile *profile,
                       struct pv_jit *jit, struct pv_unresolved *unresolved)
{
    bool has_generated = false;
    PV_EACH (frame, &unresolved->native)
        has_generated |= frame->is_generated;
    unresolved->names.count = 0;
    if (!has_generated)
        return;

    PV_EACH (frame, &unresolved->native)
        PV_PUSH(&unresolved->names, frame->is_generated ? name_frame(generated, profile, jit, frame)
                                                        : PV_UNRESOLVED_UNNAMED);
}

void pv_generated_release(struct pv_generated *generated)
{
    pv_map_release(&generated->frames);
}
