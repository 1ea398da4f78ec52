#include "runtime/cpython/frames/collector.h"

#include "base/clock.h"
#include "runtime/cpython/threads/binding.h"

/* A program that has finalizers slow enough to lose the GIL tends to run them again. */
#define WARINESS (10 * PV_SECOND)

enum {
    /* Bounds what one sample in a collection costs, to some milliseconds. */
    SURVEYED_THREADS = 256
};

static bool is_collecting(const struct pv_python *python, struct pv_snapshot *snapshot,
                          pv_address interpreter)
{
    return python->collector.collecting &&
           (uint32_t)pv_word_in_snapshot(
               snapshot, pv_collector_flag(&python->layout, &python->collector, interpreter));
}

/* The number of the chain's frames up to and with its outermost finalizer; 0 if it has none. */
static size_t count_finalizing(const struct pv_python *python, struct pv_snapshot *snapshot,
                               const struct pv_chain *chain)
{
    const struct pv_python_frame *frames = chain->frames.items;
    for (size_t end = chain->frames.count; end > 0; end--) {
        const struct pv_python_frame *frame = &frames[end - 1];
        bool follows_shim = end < chain->frames.count && frames[end].storage == PV_STORAGE_SHIM;
        if (frame->storage != PV_STORAGE_SHIM && (frame->is_entry || follows_shim) &&
            pv_is_finalizer(&python->layout, &python->collector, frame->address, frame->code,
                            pv_word_in_snapshot, snapshot))
            return end;
    }
    return 0;
}

/* How many of the first `count` frames of a chain are in its stack. */
static uint32_t count_shown(const struct pv_chain *chain, size_t count,
                            const struct pv_runtime_stack *stack)
{
    uint32_t shown = 0;
    for (size_t i = 0; i < count && shown < stack->frames.count; i++)
        shown += chain->frames.items[i].storage != PV_STORAGE_SHIM &&
                 chain->frames.items[i].code == stack->frames.items[shown].code;
    return shown;
}

struct pv_collection pv_collector_read(const struct pv_python *python, struct pv_snapshot *snapshot,
                                       pv_address interpreter, const struct pv_chain *chain,
                                       const struct pv_runtime_stack *stack)
{
    const struct pv_layout *layout = &python->layout;
    if (!is_collecting(python, snapshot, interpreter))
        return (struct pv_collection){0};
    if (!layout->collector.frame_distance) {
        size_t count = count_finalizing(python, snapshot, chain);
        return (struct pv_collection){true, count ? 1 + count_shown(chain, count, stack) : 0};
    }
    pv_address trigger =
        pv_word_in_snapshot(snapshot, pv_collector_flag(layout, &python->collector, interpreter) +
                                          layout->collector.frame_distance);
    for (size_t i = 0; i < chain->frames.count; i++)
        if (chain->frames.items[i].address == trigger)
            return (struct pv_collection){true, 1 + count_shown(chain, i, stack)};
    return (struct pv_collection){.is_under_way = true};
}

/* The threads that share a collector with one thread, as they are now. */
struct reader {
    size_t others;
    bool is_other_finalizing, is_other_attached, is_attached;
};

static struct reader survey_threads(struct pv_collector *collector, pv_address interpreter,
                                    uint64_t pthread)
{
    const struct pv_python *python = collector->states->python;
    struct reader reader = {0};
    pv_states_refresh(collector->states, collector->states->has_unclaimed);
    pv_snapshot_take(&collector->snapshot, python->process, &collector->prefetch);
    PV_EACH (listed, &collector->states->list) {
        struct pv_python_state now;
        if ((python->layout.collector.is_per_interpreter &&
             listed->state.interpreter != interpreter) ||
            !pv_binding_read(python, &collector->snapshot, &listed->state, &now))
            continue;
        if (now.pthread == pthread) {
            reader.is_attached |= now.is_attached;
            continue;
        }
        reader.is_other_attached |= now.is_attached;
        collector->chain.frames.count = 0;
        pv_chain_follow(&collector->chain, &collector->snapshot, &python->layout, now.frame,
                        now.base_frame);
        reader.is_other_finalizing =
            count_finalizing(python, &collector->snapshot, &collector->chain);
        if (++reader.others == SURVEYED_THREADS || reader.is_other_finalizing)
            break;
    }
    return reader;
}

/* For an attached thread without a finalizer. The others are read a moment after it was. */
static bool is_collector(struct pv_collector *collector, pv_address interpreter, uint64_t pthread)
{
    const struct pv_python *python = collector->states->python;
    struct reader reader = survey_threads(collector, interpreter, pthread);
    if (reader.is_other_finalizing) {
        collector->wary_until = pv_clock_now() + WARINESS;
        return false;
    }
    bool may_run_beside = python->version.free_threaded || pv_clock_now() < collector->wary_until;
    if (!reader.others || !may_run_beside)
        return true;
    return reader.is_attached && !reader.is_other_attached &&
           is_collecting(python, &collector->snapshot, interpreter);
}

bool pv_collector_find(struct pv_collector *collector, struct pv_collection seen,
                       pv_address interpreter, const struct pv_runtime_stack *stack, size_t *inside)
{
    *inside = seen.trigger ? seen.trigger - 1 : 0;
    if (seen.trigger && !stack->is_attached)
        collector->wary_until = pv_clock_now() + WARINESS;
    if (seen.trigger || !seen.is_under_way)
        return seen.trigger != 0;
    return stack->is_attached && !collector->states->python->layout.collector.frame_distance &&
           is_collector(collector, interpreter, stack->thread_id);
}

void pv_collector_release(struct pv_collector *collector)
{
    pv_prefetch_set_release(&collector->prefetch);
    pv_snapshot_release(&collector->snapshot);
    pv_chain_release(&collector->chain);
}
