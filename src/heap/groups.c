#include "heap/groups.h"

#include "base/hash.h"

enum {
    GROUP_LIMIT = 1 << 20, /* past these two, what a group holds has one name */
    DEPTH_LIMIT = 40,
    CYCLE_LIMIT = 8, /* labels in one round of a recursive structure */
    SMALL_SIZE = 1024,
};

void pv_holder_groups_init(struct pv_holder_groups *groups, struct pv_heap_labels *labels)
{
    static const char *const names[] = {
        [PV_GROUP_NATIVE] = "[held only by C code]",
        [PV_GROUP_GARBAGE] = "[unreachable cycles]",
        [PV_GROUP_COMMON] = "[small shared objects]",
    };
    *groups = (struct pv_holder_groups){.labels = labels};
    PV_PUSH(&groups->list, (struct pv_holder_group){0});
    for (size_t i = 1; i < PV_COUNT(names); i++)
        PV_PUSH(&groups->list, (struct pv_holder_group){.label = pv_heap_labels_printf(
                                                            labels, PV_LABEL_STEP, "%s", names[i]),
                                                        .is_many = true});
}

void pv_holder_groups_release(struct pv_holder_groups *groups)
{
    PV_ARRAY_RELEASE(&groups->list);
    pv_map_release(&groups->ids);
}

static bool is_within(const struct pv_holder_groups *groups, uint32_t id, uint32_t ancestor)
{
    while (id > ancestor)
        id = groups->list.items[id].parent;
    return id == ancestor;
}

/* The nodes of a linked list or a tree would each have a longer path than the last. */
static uint32_t find_earlier_round(struct pv_holder_groups *groups,
                                   const struct pv_holder_group *wanted)
{
    uint32_t id = wanted->via;
    for (int i = 0; i < CYCLE_LIMIT && id > PV_GROUP_COMMON; i++, id = groups->list.items[id].via) {
        struct pv_holder_group *group = &groups->list.items[id];
        if (group->label == wanted->label && group->type == wanted->type &&
            (group->parent == wanted->parent || is_within(groups, wanted->parent, id))) {
            group->is_many = true;
            return id;
        }
    }
    return 0;
}

static uint64_t key_of(const struct pv_holder_group *group)
{
    return pv_hash_pair(pv_map_pair(group->parent, group->via),
                        pv_map_pair(group->label, group->type));
}

static uint32_t add_group(struct pv_holder_groups *groups, struct pv_holder_group group)
{
    const struct pv_holder_group *via = &groups->list.items[group.via];
    enum pv_label_style style = pv_heap_labels_get(groups->labels, group.label)->style;
    group.depth = PV_MAX(via->depth, groups->list.items[group.parent].depth) + 1;
    group.is_opaque = via->is_opaque || style == PV_LABEL_OPAQUE;
    group.is_many = via->is_many || style == PV_LABEL_ITEM;
    PV_PUSH(&groups->list, group);
    return (uint32_t)groups->list.count - 1;
}

static uint32_t find_rest(struct pv_holder_groups *groups, uint32_t parent)
{
    if (groups->list.items[parent].is_opaque)
        return parent;
    struct pv_holder_group rest = {.parent = parent, .via = parent, .label = PV_AS_REST};
    uint64_t *id = pv_map_slot(&groups->ids, key_of(&rest));
    if (!*id)
        *id = add_group(groups, rest);
    return (uint32_t)*id;
}

static uint32_t find_group(struct pv_holder_groups *groups, struct pv_holder_group wanted)
{
    const uint64_t *known = pv_map_find(&groups->ids, key_of(&wanted));
    if (known)
        return (uint32_t)*known;
    if (groups->ids.count >= GROUP_LIMIT)
        return find_rest(groups, wanted.parent);
    uint32_t id = find_earlier_round(groups, &wanted);
    bool is_deep = groups->list.items[wanted.via].depth >= DEPTH_LIMIT ||
                   groups->list.items[wanted.parent].depth >= DEPTH_LIMIT;
    if (!id)
        id = is_deep ? find_rest(groups, wanted.parent) : add_group(groups, wanted);
    *pv_map_slot(&groups->ids, key_of(&wanted)) = id;
    return id;
}

static uint32_t choose(struct pv_holder_groups *groups, struct pv_arrival arrival,
                       struct pv_heap_node node)
{
    struct pv_holder_group *via = &groups->list.items[arrival.via];
    uint32_t label = via->is_opaque ? PV_AS_PART : arrival.label;
    bool is_part = label == PV_AS_PART || label == PV_AS_CONTENT;
    if (is_part && arrival.parent == arrival.via) {
        if (label == PV_AS_CONTENT)
            via->content = node.type;
        return arrival.parent;
    }
    /* A name for each small thing in each module and class would make most of the groups. */
    if (arrival.is_leaf && node.size < SMALL_SIZE && arrival.via != PV_GROUP_TOP &&
        (is_part ||
         (!via->is_many && pv_heap_labels_get(groups->labels, label)->style != PV_LABEL_ITEM)))
        return arrival.parent ?: PV_GROUP_COMMON;
    uint32_t id = find_group(
        groups, (struct pv_holder_group){arrival.parent, arrival.via, label, .type = node.type});
    groups->list.items[id].members++;
    return id;
}

uint32_t pv_holder_groups_add(struct pv_holder_groups *groups, struct pv_arrival arrival,
                              struct pv_heap_node node)
{
    uint32_t id = choose(groups, arrival, node);
    groups->list.items[id].own_bytes += node.size;
    groups->list.items[id].own_count += node.size != 0;
    return id;
}

void pv_holder_groups_add_referrer(struct pv_holder_groups *groups, uint32_t id, uint32_t via,
                                   uint32_t label)
{
    struct pv_holder_group *group = &groups->list.items[id];
    if (id <= PV_GROUP_COMMON || group->is_module || group->also_label != PV_AS_PART ||
        label == PV_AS_PART ||
        (via == group->via && (label == group->label || label == PV_AS_ITEM)) ||
        is_within(groups, via, id))
        return;
    group->also_via = via;
    group->also_label = label;
}

void pv_holder_groups_sum(struct pv_holder_groups *groups)
{
    for (size_t id = groups->list.count; id-- > 0;) {
        struct pv_holder_group *group = &groups->list.items[id];
        group->bytes += group->own_bytes;
        group->count += group->own_count;
        if (id == PV_GROUP_TOP)
            break;
        groups->list.items[group->parent].bytes += group->bytes;
        groups->list.items[group->parent].count += group->count;
    }
}
