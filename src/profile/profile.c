#include "profile/profile.h"

#include <string.h>

const char *const pv_mode_names[PV_MODE_COUNT] = {
    [PV_MODE_CPU] = "cpu",
    [PV_MODE_WALL] = "wall",
    [PV_MODE_GIL] = "gil",
};

void pv_profile_init(struct pv_profile *profile, enum pv_detail detail)
{
    *profile = (struct pv_profile){.detail = detail};
    pv_profile_add_string(profile, "");
    PV_PUSH(&profile->stacks, (struct pv_stack){0});
}

void pv_profile_release(struct pv_profile *profile)
{
    pv_intern_release(&profile->strings);
    pv_intern_release(&profile->frames);
    PV_ARRAY_RELEASE(&profile->stacks);
    PV_ARRAY_RELEASE(&profile->processes);
    PV_ARRAY_RELEASE(&profile->threads);
    PV_ARRAY_RELEASE(&profile->totals);
    PV_ARRAY_RELEASE(&profile->timeline);
    pv_map_release(&profile->stack_ids);
    pv_map_release(&profile->total_indexes);
}

pv_string_id pv_profile_add_string(struct pv_profile *profile, const char *string)
{
    return pv_intern_add(&profile->strings, string, strlen(string));
}

pv_frame_id pv_profile_add_frame(struct pv_profile *profile, const struct pv_frame *frame)
{
    return pv_intern_add(&profile->frames, frame, sizeof(*frame));
}

pv_frame_id pv_profile_add_marker(struct pv_profile *profile, const char *name)
{
    struct pv_frame frame = {.name = pv_profile_add_string(profile, name), .kind = PV_FRAME_MARKER};
    return pv_profile_add_frame(profile, &frame);
}

pv_stack_id pv_profile_add_stack(struct pv_profile *profile, pv_stack_id caller, pv_frame_id frame)
{
    uint64_t *id = pv_map_slot(&profile->stack_ids, pv_map_pair(caller, frame));
    if (*id == 0) {
        *id = profile->stacks.count;
        PV_PUSH(&profile->stacks, (struct pv_stack){caller, frame});
    }
    return (pv_stack_id)*id;
}

pv_process_id pv_profile_add_process(struct pv_profile *profile, struct pv_profile_process process)
{
    PV_PUSH(&profile->processes, process);
    return (pv_process_id)profile->processes.count - 1;
}

pv_thread_id pv_profile_add_thread(struct pv_profile *profile, struct pv_profile_thread thread)
{
    PV_PUSH(&profile->threads, thread);
    return (pv_thread_id)profile->threads.count - 1;
}

void pv_profile_add_sample(struct pv_profile *profile, const struct pv_sample *sample)
{
    uint64_t *place =
        pv_map_slot(&profile->total_indexes, pv_map_pair(sample->thread, sample->stack));
    if (*place == 0) {
        PV_PUSH(&profile->totals, (struct pv_total){sample->thread, sample->stack, 0});
        *place = profile->totals.count;
    }
    profile->totals.items[*place - 1].count++;
    profile->run.samples++;
    if (profile->detail == PV_DETAIL_TIMELINE)
        PV_PUSH(&profile->timeline, *sample);
}
