#include "profile/model/roster.h"

pv_process_id pv_roster_process(struct pv_roster *roster, struct pv_profile_process process)
{
    struct pv_profile *profile = roster->profile;
    pv_process_id id = pv_intern_add(&roster->processes, &process, sizeof(process));
    return id < profile->processes.count ? id : pv_profile_add_process(profile, process);
}

pv_thread_id pv_roster_thread(struct pv_roster *roster, struct pv_profile_thread thread)
{
    struct pv_profile *profile = roster->profile;
    const uint64_t key[] = {thread.process, (uint64_t)thread.tid, thread.runtime_id, thread.name};
    pv_thread_id id = pv_intern_add(&roster->threads, key, sizeof(key));
    return id < profile->threads.count ? id : pv_profile_add_thread(profile, thread);
}

void pv_roster_release(struct pv_roster *roster)
{
    pv_intern_release(&roster->processes);
    pv_intern_release(&roster->threads);
}
