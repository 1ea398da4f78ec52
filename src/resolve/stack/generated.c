#include "resolve/stack/generated.h"

#include "base/hash.h"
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
        .first_line = name->first_line,
        .kind = pv_frame_kind_of(name->language),
    };
    if (frame.kind == PV_FRAME_NATIVE)
        frame.module = pv_profile_add_string(profile, PV_GENERATED_MODULE);
    return pv_profile_add_frame(profile, &frame);
}

static pv_frame_id remember(struct pv_generated *generated, uint64_t key, pv_frame_id id)
{
    if (generated->frames.count >= REMEMBERED_LIMIT)
        pv_map_clear(&generated->frames);
    *pv_map_slot(&generated->frames, key) = id;
    return id;
}

static bool name_place(struct pv_generated *generated, struct pv_profile *profile,
                       const struct pv_native_frame *frame, pv_frame_id *id)
{
    if (!frame->place.identity)
        return false;
    uint64_t key = pv_hash_pair(frame->place.identity, (uint32_t)frame->place.position);
    const uint64_t *known = pv_map_find(&generated->frames, key);
    struct pv_runtime *runtime = frame->hook->context;
    struct pv_jit_name name;
    if (!known && !runtime->kind->compiler->describe(runtime, &frame->place, &name))
        return false;
    *id = known ? (pv_frame_id)*known : remember(generated, key, add_frame(profile, &name));
    return true;
}

static pv_frame_id name_by_map(struct pv_generated *generated, struct pv_profile *profile,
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
    return remember(generated, entry.identity, add_frame(profile, &name));
}

enum pv_loss pv_generated_name(struct pv_generated *generated, struct pv_profile *profile,
                               struct pv_jit *jit, struct pv_unresolved *unresolved)
{
    bool has_generated = false;
    PV_EACH (frame, &unresolved->native)
        has_generated |= frame->is_generated;
    unresolved->names.count = 0;
    if (!has_generated)
        return PV_LOSS_NONE;

    enum pv_loss loss = PV_LOSS_NONE;
    PV_EACH (frame, &unresolved->native) {
        pv_frame_id id = PV_UNRESOLVED_UNNAMED;
        if (frame->hook && !name_place(generated, profile, frame, &id)) {
            enum pv_loss own = frame->place.is_gap ? PV_LOSS_TRUNCATED : PV_LOSS_UNKNOWN_CODE;
            id = pv_profile_add_marker(profile, pv_loss_causes[own].frame);
            loss = loss == PV_LOSS_UNKNOWN_CODE ? loss : own;
        } else if (!frame->hook && frame->is_generated) {
            id = name_by_map(generated, profile, jit, frame);
        }
        PV_PUSH(&unresolved->names, id);
    }
    return loss;
}

void pv_generated_release(struct pv_generated *generated)
{
    pv_map_release(&generated->frames);
}
