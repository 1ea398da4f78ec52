#include "base/alloc.h"
#include "format/heap/heap.h"
#include "profile/model/values.h"

struct filling {
    struct pv_profile *profile;
    pv_thread_id thread;
    pv_value_id bytes, objects;
};

static pv_stack_id add_node(const struct filling *filling, pv_stack_id caller,
                            const struct pv_holder_node *node)
{
    struct pv_profile *profile = filling->profile;
    struct pv_frame frame = {.name = pv_profile_add_string(profile, node->name)};
    pv_stack_id stack =
        pv_profile_add_stack(profile, caller, pv_profile_add_frame(profile, &frame));
    if (!node->own_bytes)
        return stack;
    uint32_t total = pv_profile_add_total(
        profile, &(struct pv_total){.thread = filling->thread, .stack = stack});
    pv_values_add(profile, total, (struct pv_value){filling->bytes, node->own_bytes});
    pv_values_add(profile, total, (struct pv_value){filling->objects, node->own_count});
    return stack;
}

static void add_snapshot(struct filling *filling, const struct pv_heap_snapshot *snapshot)
{
    struct pv_profile *profile = filling->profile;
    struct pv_profile_process process = {
        .pid = snapshot->pid,
        .parent = PV_NO_PROCESS,
        .command = pv_profile_add_string(profile, snapshot->command),
        .runtime = pv_profile_add_string(profile, snapshot->runtime),
    };
    profile->run.command = profile->run.command ?: process.command;
    filling->thread = pv_profile_add_thread(
        profile, (struct pv_profile_thread){.process = pv_profile_add_process(profile, process)});
    PV_AUTO_FREE pv_stack_id *stacks = pv_alloc(snapshot->tree.count, sizeof(*stacks));
    PV_EACH (node, &snapshot->tree)
        stacks[node - snapshot->tree.items] =
            add_node(filling, node->parent == PV_NO_HOLDER ? 0 : stacks[node->parent], node);
    if (snapshot->has_holders)
        return;
    pv_stack_id top = pv_profile_add_stack(profile, 0, pv_profile_add_marker(profile, "[types]"));
    PV_EACH (type, &snapshot->types.list)
        add_node(filling, top, &(struct pv_holder_node){0, type->name, type->bytes, type->count});
}

void pv_heap_fill_profile(struct pv_profile *profile, const pv_heap_snapshots *snapshots)
{
    struct filling filling = {.profile = profile};
    filling.objects = pv_values_define(profile, PV_HEAP_OBJECTS, "count");
    filling.bytes = pv_values_define(profile, PV_HEAP_BYTES, "bytes");
    profile->shown_value = filling.bytes;
    profile->run.mode = PV_MODE_UNKNOWN;
    profile->run.started = pv_clock_read(CLOCK_REALTIME);
    profile->run.is_uncounted = true;
    PV_EACH (snapshot, snapshots)
        add_snapshot(&filling, snapshot);
}
