#include "profile/analysis/routes.h"

#include <string.h>

#include "profile/model/labels.h"

pv_string_id pv_routes_label(const struct pv_profile *profile, pv_label_set_id labels,
                             const char *key)
{
    if (!labels)
        return 0;
    struct pv_labels set = pv_labels_get(profile, labels);
    for (size_t i = 0; i < set.count; i++)
        if (strcmp(pv_profile_string(profile, set.items[i].key), key) == 0)
            return set.items[i].text;
    return 0;
}

static void count_line(struct pv_routes *routes, struct pv_intern *keys,
                       const struct pv_profile *profile, struct pv_route_line line)
{
    const struct pv_frame *frame = pv_profile_frame(profile, line.frame);
    const uint32_t key[] = {line.route, frame->name, frame->file, (uint32_t)frame->line, line.use};
    uint32_t index = pv_intern_add(keys, key, sizeof(key));
    if (index == routes->lines.count)
        PV_PUSH(&routes->lines, line);
    else
        routes->lines.items[index].ticks += line.ticks;
}

static int largest_route_first(const void *left, const void *right)
{
    const struct pv_route *a = left, *b = right;
    return PV_COMPARE(b->ticks, a->ticks) ?: PV_COMPARE(a->name, b->name);
}

static int by_route(const void *left, const void *right)
{
    const struct pv_route_line *a = left, *b = right;
    return PV_COMPARE(a->route, b->route) ?: PV_COMPARE(b->ticks, a->ticks)
        ?: PV_COMPARE(a->frame, b->frame) ?: PV_COMPARE(a->use, b->use);
}

void pv_routes_init(struct pv_routes *routes, const struct pv_paths *paths)
{
    *routes = (struct pv_routes){0};
    const struct pv_profile *profile = paths->profile;
    PV_AUTO(pv_intern) names = {0}, line_keys = {0};
    PV_EACH (total, &profile->totals) {
        pv_string_id name = pv_routes_name(profile, total->labels);
        enum pv_time_use use = pv_time_use_of(total->state, total->category);
        routes->unlabelled += !name && use == PV_TIME_ON_CPU ? total->count : 0;
        if (!name || !total->count)
            continue;
        uint32_t index = pv_intern_add(&names, &name, sizeof(name));
        if (index == routes->ranked.count)
            PV_PUSH(&routes->ranked, (struct pv_route){.name = name});
        routes->ranked.items[index].ticks += total->count;
        routes->ranked.items[index].by_use[use] += total->count;
        if (total->stack)
            count_line(routes, &line_keys, profile,
                       (struct pv_route_line){
                           name, pv_paths_frame(paths, pv_paths_get(paths, total->stack)->charged),
                           use, total->count});
    }
    PV_SORT(&routes->ranked, largest_route_first);
    PV_SORT(&routes->lines, by_route);
}

void pv_routes_release(struct pv_routes *routes)
{
    PV_ARRAY_RELEASE(&routes->ranked);
    PV_ARRAY_RELEASE(&routes->lines);
}
