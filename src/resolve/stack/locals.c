#include "resolve/stack/locals.h"

struct pv_locals pv_locals_enter(struct pv_profile *profile, const struct pv_runtime_locals *read)
{
    struct pv_locals entered = {(uint32_t)profile->locals.count, (uint32_t)read->list.count,
                                read->frames_read};
    const char *text = pv_text_string(&read->text);
    PV_EACH (local, &read->list) {
        struct pv_local entry = {
            .frame = local->frame,
            .name = pv_profile_add_string(profile, text + local->name),
            .value = pv_profile_add_string(profile, text + local->value),
            .is_argument = local->is_argument,
            .address = local->address,
        };
        PV_PUSH(&profile->locals, entry);
    }
    return entered;
}
