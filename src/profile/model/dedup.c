#include "profile/model/dedup.h"

pv_process_id pv_dedup_process(struct pv_dedup *dedup, struct pv_profile_process process)
{
    struct pv_profile *profile = dedup->profile;
    pv_process_id id = pv_intern_add(&dedup->processes, &process, sizeof(process));
    return id < profile->processes.count ? id : pv_profile_add_process(profile, process);
}

pv_thread_id pv_dedup_thread(struct pv_dedup *dedup, struct pv_profile_thread thread)
{
    struct pv_profile *profile = dedup->profile;
    const uint64_t key[] = {thread.process, (uint64_t)thread.tid, thread.runtime_id, thread.name};
    pv_thread_id id = pv_intern_add(&dedup->threads, key, sizeof(key));
    return id < profile->threads.count ? id : pv_profile_add_thread(profile, thread);
}

void pv_dedup_release(struct pv_dedup *dedup)
{
    pv_intern_release(&dedup->processes);
    pv_intern_release(&dedup->threads);
}
