#include "resolve/stack/copy.h"

pv_string_id pv_copy_string(struct pv_profile_copy copy, pv_string_id id)
{
    return pv_profile_add_string(copy.to, pv_profile_string(copy.from, id));
}

pv_frame_id pv_copy_frame(struct pv_profile_copy copy, pv_frame_id id)
{
    struct pv_frame frame = *pv_profile_frame(copy.from, id);
    pv_string_id *strings[] = {&frame.name, &frame.file, &frame.short_file, &frame.module,
                               &frame.build_id};
    for (size_t i = 0; i < PV_COUNT(strings); i++)
        *strings[i] = pv_copy_string(copy, *strings[i]);
    return pv_profile_add_frame(copy.to, &frame);
}

pv_stack_id pv_copy_stack(struct pv_profile_copy copy, pv_stack_id id)
{
    PV_AUTO_ARRAY PV_ARRAY(pv_frame_id) frames = {0};
    for (; id; id = copy.from->stacks.items[id].caller)
        PV_PUSH(&frames, pv_copy_frame(copy, copy.from->stacks.items[id].frame));
    while (frames.count)
        id = pv_profile_add_stack(copy.to, id, frames.items[--frames.count]);
    return id;
}
