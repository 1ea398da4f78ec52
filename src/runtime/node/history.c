#include "runtime/node/history.h"

#include "base/array.h"
#include "base/clock.h"

#define WARY_TIME (2 * PV_SECOND)
/* Too short for a full collection and a compilation. */
#define SAFE_DELAY PV_MILLISECOND

void pv_node_history_begin(struct pv_node_history *history, int64_t time, int64_t now)
{
    history->time = time;
    history->now = now;
    history->has_trusted = history->has_sign = false;
}

void pv_node_history_note_freed_code(struct pv_node_history *history)
{
    history->has_sign |= history->freed_at < history->time;
    history->freed_at = PV_MAX(history->freed_at, history->time);
    history->wary_until = history->now + WARY_TIME;
}

bool pv_node_history_admits(struct pv_node_history *history, uint64_t script, bool is_tied)
{
    uint64_t *first_seen = pv_map_slot(&history->first_seen, script);
    *first_seen = *first_seen ?: (uint64_t)pv_clock_now();
    bool is_new =
        history->time != history->now && (int64_t)*first_seen > history->time + SAFE_DELAY;
    if (is_new && history->time < history->wary_until)
        return false;
    uint64_t *last_run = pv_map_slot(&history->last_run, script);
    if (is_tied)
        *last_run = PV_MAX(*last_run, (uint64_t)history->time);
    history->has_trusted |= is_new || (int64_t)*last_run < history->time;
    return (int64_t)*last_run >= PV_MIN(history->freed_at, history->time);
}

bool pv_node_history_confirm(const struct pv_node_history *history)
{
    return !history->has_trusted || !history->has_sign;
}

size_t pv_node_history_size(const struct pv_node_history *history)
{
    return (history->first_seen.capacity + history->last_run.capacity) *
           sizeof(struct pv_map_entry);
}

void pv_node_history_release(struct pv_node_history *history)
{
    pv_map_release(&history->first_seen);
    pv_map_release(&history->last_run);
}
