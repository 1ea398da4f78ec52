/* Looks for a garbage collection on the thread, by the rules of pv_collector_read(). */
#pragma once

#include "runtime/cpython/bpf/walk.bpf.h"

/* Once the thread is bound. */
PV_BPF_FUNCTION look_for_collection(void)
{
    struct walk *walk = this_walk();
    if (!walk)
        return DONE;
    const struct pv_layout *layout = &walk->plan.layout;
    __u64 flag = pv_collector_flag(layout, &walk->plan.collector, walk->inner);
    walk->is_collecting = walk->plan.collector.collecting && walk->inner && (__u32)word_at(0, flag);
    if (walk->is_collecting && layout->collector.frame_distance)
        walk->trigger_frame = word_at(0, flag + layout->collector.frame_distance);
    else
        walk->trigger_frame = 0;
    /* User space may have to read the other threads while they are as they are now. */
    walk->is_urgent |= walk->is_collecting && !layout->collector.frame_distance;
    walk->trigger = walk->callee = 0;
    return DONE;
}

/* For `walk->callee`, which native code called, and with which the stack has `count` frames. */
PV_BPF_FUNCTION check_for_finalizer(__u32 count)
{
    struct walk *walk = this_walk();
    if (walk && walk->is_collecting && !walk->plan.layout.collector.frame_distance &&
        walk->callee &&
        pv_is_finalizer(&walk->plan.layout, &walk->plan.collector, walk->callee, walk->code_address,
                        word_at, 0))
        walk->trigger = count + 1;
    return GO_ON;
}
