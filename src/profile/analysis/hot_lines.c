#include "profile/analysis/hot_lines.h"

#include "base/alloc.h"
#include "profile/model/values.h"

enum pv_hot_part pv_hot_lines_part(const struct pv_hot_lines *hot, const struct pv_total *total)
{
    if (hot->blame.profile->shown_value >= PV_FIRST_STORED_VALUE)
        return PV_HOT_THREADS;
    if (total->state & PV_SAMPLE_SUSPENDED)
        return PV_HOT_TASKS;
    return pv_idle_has(&hot->idle, total) ? PV_HOT_IDLE : PV_HOT_THREADS;
}

static int largest_first(const void *left, const void *right)
{
    const struct pv_hot_line *a = left, *b = right;
    return PV_COMPARE(b->amount, a->amount) ?: PV_COMPARE(a->frame, b->frame);
}

static void rank(struct pv_hot_list *list, const struct pv_blame *blame, const uint64_t *by_frame)
{
    PV_AUTO_FREE uint32_t *places = pv_alloc(pv_intern_count(&blame->lines), sizeof(*places));
    for (pv_frame_id id = 0; id < blame->frames.count; id++) {
        if (!by_frame[id] || blame->frames.items[id].rank == PV_BLAME_MARKER)
            continue;
        uint32_t *place = &places[blame->frames.items[id].line];
        if (!*place) {
            PV_PUSH(&list->ranked, (struct pv_hot_line){.frame = id});
            *place = (uint32_t)list->ranked.count;
        }
        struct pv_hot_line *line = &list->ranked.items[*place - 1];
        line->amount += by_frame[id];
        if (by_frame[id] > by_frame[line->frame])
            line->frame = id;
    }
    PV_SORT(&list->ranked, largest_first);
}

void pv_hot_lines_init(struct pv_hot_lines *hot, const struct pv_profile *profile)
{
    *hot = (struct pv_hot_lines){.blame.profile = profile, .idle.profile = profile};
    pv_blame_update(&hot->blame);
    pv_idle_update(&hot->idle);
    size_t frames = hot->blame.frames.count;
    PV_AUTO_FREE uint64_t *amounts = pv_alloc(PV_HOT_PART_COUNT * frames, sizeof(*amounts));
    PV_EACH (total, &profile->totals) {
        enum pv_hot_part part = pv_hot_lines_part(hot, total);
        uint64_t amount = pv_values_shown(profile, total);
        hot->parts[part].whole += amount;
        if (total->stack)
            amounts[part * frames + hot->blame.charged.items[total->stack]] += amount;
    }
    for (size_t part = 0; part < PV_HOT_PART_COUNT; part++)
        if (hot->parts[part].whole)
            rank(&hot->parts[part], &hot->blame, &amounts[part * frames]);
}

void pv_hot_lines_release(struct pv_hot_lines *hot)
{
    for (size_t part = 0; part < PV_HOT_PART_COUNT; part++)
        PV_ARRAY_RELEASE(&hot->parts[part].ranked);
    pv_blame_release(&hot->blame);
    pv_idle_release(&hot->idle);
}

size_t pv_hot_lines_count_shown(const struct pv_hot_lines *hot, enum pv_hot_part part,
                                const struct pv_view *view, size_t most)
{
    const struct pv_hot_list *list = &hot->parts[part];
    size_t count = view->lines == PV_LINES_NONE ? 0 : PV_MIN(list->ranked.count, most);
    for (size_t i = 0; i < count; i++)
        if (pv_profile_frame(hot->blame.profile, list->ranked.items[i].frame)->line > 0)
            return count;
    return 0;
}

bool pv_hot_lines_lack_my_code(const struct pv_hot_lines *hot)
{
    enum pv_blame_rank highest = PV_BLAME_MARKER;
    PV_EACH (line, &hot->parts[PV_HOT_THREADS].ranked)
        highest = PV_MAX(highest, hot->blame.frames.items[line->frame].rank);
    return highest == PV_BLAME_PACKAGE;
}
