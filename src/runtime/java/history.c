#include "runtime/java/history.h"

#include "base/clock.h"

/* A class that is on a stack is freed only by a collection that begins later and marks the whole
 * heap, and from JDK 20 compiled code too. The fastest takes longer than this. */
#define SHORTEST_COLLECTION PV_MILLISECOND
/* The sweeper frees code in its third pass after it was last on a stack, and each pass visits all
 * threads and all code. */
#define SHORTEST_SWEEPING (20 * PV_MILLISECOND)
/* Ids are given as compilations are queued, so one may end after another with a higher id. */
#define LONGEST_COMPILATION PV_SECOND
/* So that a mark is settled even for samples that have waited to be unwound. */
#define MARK_GAP (LONGEST_COMPILATION + 2 * PV_SECOND)

void pv_java_history_init(struct pv_java_history *history, const struct pv_java_vm *vm)
{
    const struct pv_java_layout *layout = &vm->layout;
    bool counts_all = !pv_java_flag_is_on(vm->process, layout->uses_shenandoah) &&
                      !pv_java_flag_is_on(vm->process, layout->uses_cms);
    *history = (struct pv_java_history){
        .counter = counts_all ? pv_java_pointer(vm, 0, layout->heap) + layout->heap_collections : 0,
        .has_sweeper = pv_java_has(layout->nmethod_sweeper_mark),
    };
    pv_java_history_update(history, vm, INT64_MAX);
}

void pv_java_history_update(struct pv_java_history *history, const struct pv_java_vm *vm,
                            int64_t time)
{
    if (history->read_at >= time)
        return;
    history->read_at = pv_clock_now();
    uint64_t count = history->counter ? pv_java_field(vm, history->counter, 0, sizeof(uint32_t))
                                      : history->collections + 1;
    if (count != history->collections || !history->quiet_since)
        history->quiet_since = pv_clock_now();
    history->collections = count;
    if (history->read_at - history->recent.at >= MARK_GAP && history->newest_id) {
        history->settled = history->recent;
        history->recent = (struct pv_java_compile_mark){history->newest_id, history->read_at};
    }
}

int64_t pv_java_history_date_method(struct pv_java_history *history, const struct pv_java_vm *vm)
{
    pv_java_history_update(history, vm, INT64_MAX);
    return PV_MIN(history->read_at - SHORTEST_COLLECTION, history->quiet_since);
}

int64_t pv_java_history_date_code(struct pv_java_history *history, const struct pv_java_vm *vm,
                                  uint32_t compile_id)
{
    int64_t since = history->has_sweeper ? pv_clock_now() - SHORTEST_SWEEPING
                                         : pv_java_history_date_method(history, vm);
    history->newest_id = PV_MAX(history->newest_id, compile_id);
    if (history->settled.at && compile_id <= history->settled.id)
        return PV_MIN(since, history->settled.at + LONGEST_COMPILATION);
    return since;
}
