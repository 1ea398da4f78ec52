#include "format/dump/read_waits.h"

#include "base/hash.h"
#include "base/json_lookup.h"
#include "format/reader.h"

#define AMBIGUOUS UINT64_MAX

static int32_t number_in(struct pv_cursor object, const char *key)
{
    uint64_t number;
    return pv_json_lookup_uint(pv_json_lookup_member(object, key), &number) && number <= INT32_MAX
               ? (int32_t)number
               : 0;
}

static pv_string_id string_in(struct pv_profile *profile, struct pv_cursor object, const char *key)
{
    return pv_reader_json_string(profile, pv_json_lookup_member(object, key));
}

static pv_stack_id read_place(struct pv_profile *profile, struct pv_cursor place)
{
    struct pv_frame frame = {
        .name = string_in(profile, place, "name"),
        .file = string_in(profile, place, "filename"),
        .short_file = string_in(profile, place, "short_filename"),
        .line = number_in(place, "line"),
        .kind = PV_FRAME_PYTHON,
    };
    return frame.name ? pv_profile_add_stack(profile, 0, pv_profile_add_frame(profile, &frame)) : 0;
}

struct pv_wait pv_wait_read(struct pv_profile *profile, struct pv_cursor waits_for,
                            struct pv_cursor deadlocked)
{
    pv_string_id what = string_in(profile, waits_for, "what");
    if (!what)
        return (struct pv_wait){0};
    return (struct pv_wait){
        .what = what,
        .object = string_in(profile, waits_for, "object"),
        .owner_pid = number_in(waits_for, "pid"),
        .owner_tid = number_in(waits_for, "os_thread_id"),
        .taken_at = read_place(profile, pv_json_lookup_member(waits_for, "taken_at")),
        .has_timeout = pv_json_lookup_is_true(pv_json_lookup_member(waits_for, "has_timeout")),
        .owner_has_ended =
            pv_json_lookup_is_true(pv_json_lookup_member(waits_for, "owner_has_ended")),
        .is_deadlocked = pv_json_lookup_is_true(deadlocked),
    };
}

/* A dump may be a merge itself, in which ids repeat. This is for a thread of the same process. */
static uint64_t near_key(const struct pv_profile_thread *thread, int32_t tid)
{
    return pv_map_pair(thread->process, (uint32_t)tid);
}

/* And this for one of the same host. */
static uint64_t far_key(const struct pv_profile *profile, const struct pv_profile_thread *thread,
                        int32_t pid, int32_t tid)
{
    const struct pv_placement *placement = &profile->processes.items[thread->process].placement;
    return pv_hash_pair(pv_map_pair(placement->host, placement->source),
                        pv_map_pair((uint32_t)pid, (uint32_t)tid));
}

static void add_key(struct pv_map *ids, uint64_t key, size_t id)
{
    uint64_t *slot = pv_map_slot(ids, key);
    *slot = *slot ? AMBIGUOUS : id + 1;
}

void pv_waits_find_owners(struct pv_profile *profile, pv_thread_id first)
{
    PV_AUTO(pv_map) ids = {0};
    for (size_t id = first; id < profile->threads.count; id++) {
        const struct pv_profile_thread *thread = &profile->threads.items[id];
        int32_t pid = profile->processes.items[thread->process].pid;
        add_key(&ids, near_key(thread, thread->tid), id);
        add_key(&ids, far_key(profile, thread, pid, thread->tid), id);
    }
    for (size_t id = first; id < profile->threads.count; id++) {
        struct pv_profile_thread *thread = &profile->threads.items[id];
        struct pv_wait *wait = &thread->wait;
        const uint64_t *owner =
            pv_map_find(&ids, wait->owner_pid == profile->processes.items[thread->process].pid
                                  ? near_key(thread, wait->owner_tid)
                                  : far_key(profile, thread, wait->owner_pid, wait->owner_tid));
        if (wait->owner_tid && owner && *owner != AMBIGUOUS)
            wait->owner = (uint32_t)*owner;
    }
}
