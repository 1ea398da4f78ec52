#include "heap/ranking.h"

#include "base/alloc.h"

enum {
    /* A holder has at least this fraction of all bytes, and a node of the tree that. */
    LISTED_FRACTION = 1000,
    DRAWN_FRACTION = 10000,
    /* A holder gives way to its parts if those with a tenth of it each have four fifths in all. */
    PART_FRACTION = 10,
    REST_FRACTION = 5,
};

/* Of each group, the children that are large enough to be drawn. 0 ends a list. */
struct family {
    uint32_t first_child, next_sibling;
    bool is_split;
};

struct ranking {
    struct pv_holder_paths paths;
    struct pv_heap_snapshot *snapshot;
    const struct pv_holder_group *groups;
    struct family *families;
    uint64_t least_listed, least_drawn;
};

#define PV_EACH_CHILD(child, ranking, id)                                                          \
    for (uint32_t child = (ranking)->families[id].first_child; child;                              \
         child = (ranking)->families[child].next_sibling)

static enum pv_label_style style_of(const struct ranking *ranking,
                                    const struct pv_holder_group *group)
{
    return pv_heap_labels_get(ranking->paths.groups->labels, group->label)->style;
}

/* An item of a container has no name of its own, but may lead to something that has. */
static bool is_listed_apart(const struct ranking *ranking, uint32_t id)
{
    const struct pv_holder_group *group = &ranking->groups[id],
                                 *parent = &ranking->groups[group->parent];
    enum pv_label_style style = style_of(ranking, group);
    if (group->bytes < ranking->least_listed)
        return false;
    if (group->parent == PV_GROUP_TOP || parent->is_module)
        return true;
    return group->members == 1 && group->bytes >= parent->bytes / PART_FRACTION &&
           (style == PV_LABEL_FIELD || style == PV_LABEL_STEP || ranking->families[id].is_split);
}

static bool gives_way(const struct ranking *ranking, uint32_t id)
{
    const struct pv_holder_group *group = &ranking->groups[id];
    uint64_t apart = 0;
    PV_EACH_CHILD (child, ranking, id)
        apart += is_listed_apart(ranking, child) ? ranking->groups[child].bytes : 0;
    if (id <= PV_GROUP_COMMON)
        return id == PV_GROUP_TOP;
    return apart && (group->is_module || group->bytes - apart <= group->bytes / REST_FRACTION);
}

static const char *type_of(const struct ranking *ranking, const struct pv_holder_group *group)
{
    return pv_heap_labels_string(ranking->paths.groups->labels, group->content ?: group->type);
}

static uint32_t find_bulk(const struct ranking *ranking, uint32_t id, uint64_t half)
{
    PV_EACH_CHILD (child, ranking, id)
        if (ranking->groups[child].bytes > half)
            return find_bulk(ranking, child, half);
    return id;
}

static void add_holder(struct ranking *ranking, uint32_t id, struct pv_holder holder)
{
    const struct pv_holder_group *group = &ranking->groups[id];
    holder.pid = ranking->snapshot->pid;
    holder.kind = id == PV_GROUP_NATIVE    ? PV_HOLDER_NATIVE
                  : id == PV_GROUP_GARBAGE ? PV_HOLDER_GARBAGE
                                           : PV_HOLDER_NAMED;
    holder.path = pv_holder_paths_of_group(ranking->paths, id);
    holder.type = group->type ? pv_strdup(type_of(ranking, group)) : NULL;
    if (group->also_label != PV_AS_PART)
        holder.also =
            pv_holder_paths_spell(ranking->paths, group->also_via, group->also_label, group->type);
    uint32_t bulk = holder.is_rest ? id : find_bulk(ranking, id, group->bytes / 2);
    if (bulk != id) {
        holder.mostly = pv_holder_paths_of_group(ranking->paths, bulk);
        holder.mostly_type = pv_strdup(type_of(ranking, &ranking->groups[bulk]));
    }
    PV_PUSH(&ranking->snapshot->holders, holder);
}

static void list(struct ranking *ranking, uint32_t id)
{
    const struct pv_holder_group *group = &ranking->groups[id];
    struct pv_holder holder = {.bytes = group->bytes, .count = group->count};
    PV_EACH_CHILD (child, ranking, id) {
        if (!ranking->families[id].is_split || !is_listed_apart(ranking, child))
            continue;
        list(ranking, child);
        holder.bytes -= ranking->groups[child].bytes;
        holder.count -= ranking->groups[child].count;
        holder.is_rest = true;
    }
    if (id != PV_GROUP_TOP && holder.bytes >= ranking->least_listed)
        add_holder(ranking, id, holder);
}

static char *name_node(const struct ranking *ranking, uint32_t id)
{
    const struct pv_holder_group *group = &ranking->groups[id];
    char *path =
        pv_holder_paths_of_group((struct pv_holder_paths){ranking->paths.groups, NULL}, id);
    if (group->is_module || !group->type || style_of(ranking, group) == PV_LABEL_INSIDE)
        return path;
    PV_AUTO_FREE char *bare = path;
    return pv_sprintf("%s <%s>", bare, type_of(ranking, group));
}

static void draw(struct ranking *ranking, uint32_t id, uint32_t parent)
{
    const struct pv_holder_group *group = &ranking->groups[id];
    struct pv_heap_snapshot *snapshot = ranking->snapshot;
    struct pv_holder_node node = {
        parent, id == PV_GROUP_TOP ? pv_strdup("[small holders]") : name_node(ranking, id),
        group->bytes, group->count};
    PV_EACH_CHILD (child, ranking, id) {
        node.own_bytes -= ranking->groups[child].bytes;
        node.own_count -= ranking->groups[child].count;
    }
    uint32_t index = (uint32_t)snapshot->tree.count;
    PV_PUSH(&snapshot->tree, node);
    PV_EACH_CHILD (child, ranking, id)
        draw(ranking, child, id == PV_GROUP_TOP ? PV_NO_HOLDER : index);
}

void pv_ranking_fill(struct pv_holder_paths paths, struct pv_heap_snapshot *snapshot)
{
    const struct pv_holder_group *groups = paths.groups->list.items;
    PV_AUTO_FREE struct family *families = pv_alloc(paths.groups->list.count, sizeof(*families));
    struct ranking ranking = {paths,
                              snapshot,
                              groups,
                              families,
                              groups->bytes / LISTED_FRACTION + 1,
                              groups->bytes / DRAWN_FRACTION + 1};
    for (uint32_t id = (uint32_t)paths.groups->list.count; id-- > 0;) {
        if (groups[id].bytes < ranking.least_drawn)
            continue;
        families[id].is_split = gives_way(&ranking, id);
        if (id == PV_GROUP_TOP)
            break;
        families[id].next_sibling = families[groups[id].parent].first_child;
        families[groups[id].parent].first_child = id;
    }
    list(&ranking, PV_GROUP_TOP);
    pv_heap_snapshot_sort_holders(snapshot);
    draw(&ranking, PV_GROUP_TOP, PV_NO_HOLDER);
}
