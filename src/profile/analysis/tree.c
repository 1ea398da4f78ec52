#include "profile/analysis/tree.h"

#include <string.h>

#include "base/alloc.h"
#include "profile/model/values.h"

enum {
    ROOT = 0
};

/* A node before it has its place. Its parent has a lower index. */
struct unplaced_node {
    uint32_t parent;
    pv_caption_id caption;
    uint32_t size; /* in nodes, with all below it */
    uint64_t own, total;
};

struct stack_shape {
    uint32_t depth;
    pv_stack_id head; /* the part that is kept above a fold */
};

struct builder {
    struct pv_captions *captions;
    const struct pv_stack *stacks;
    uint32_t most_frames, head_frames;
    struct stack_shape *shapes; /* by stack */
    PV_ARRAY(struct unplaced_node) unplaced;
    struct pv_map children; /* by parent and caption */
    struct pv_map reached;  /* by the node that a stack starts from, and that stack */
    struct pv_path groups;
    PV_ARRAY(pv_stack_id) pending;
};

static void builder_release(struct builder *builder)
{
    free(builder->shapes);
    PV_ARRAY_RELEASE(&builder->unplaced);
    pv_map_release(&builder->children);
    pv_map_release(&builder->reached);
    pv_path_release(&builder->groups);
    PV_ARRAY_RELEASE(&builder->pending);
}

static void measure_stacks(struct builder *builder, size_t count)
{
    builder->shapes = pv_alloc(count, sizeof(*builder->shapes));
    for (pv_stack_id id = 1; id < count; id++) {
        struct stack_shape caller = builder->shapes[builder->stacks[id].caller];
        builder->shapes[id].depth = caller.depth + 1;
        builder->shapes[id].head = caller.depth < builder->head_frames ? id : caller.head;
    }
}

static uint32_t enter(struct builder *builder, uint32_t parent, pv_caption_id caption)
{
    uint64_t *child = pv_map_slot(&builder->children, pv_map_pair(parent, caption));
    if (*child == ROOT) {
        *child = builder->unplaced.count;
        PV_PUSH(&builder->unplaced,
                (struct unplaced_node){.parent = parent, .caption = caption, .size = 1});
    }
    return (uint32_t)*child;
}

static uint32_t enter_marker(struct builder *builder, uint32_t parent, const char *name)
{
    return enter(builder, parent, pv_captions_of_name(builder->captions, name, PV_ORIGIN_MARKER));
}

static uint32_t enter_leaf_of(struct builder *builder, uint32_t parent, pv_stack_id stack)
{
    pv_frame_id frame = builder->stacks[stack].frame;
    return enter(builder, parent, pv_captions_of_frame(builder->captions, frame));
}

/* Walks only the frames not yet reached, so that deep recursion does not take quadratic time. */
static uint32_t enter_stack(struct builder *builder, uint32_t start, pv_stack_id stack)
{
    const uint64_t *known = NULL;
    for (; stack; stack = builder->stacks[stack].caller) {
        known = pv_map_find(&builder->reached, pv_map_pair(start, stack));
        if (known)
            break;
        PV_PUSH(&builder->pending, stack);
    }
    uint32_t node = known ? (uint32_t)*known : start;
    while (builder->pending.count) {
        stack = builder->pending.items[--builder->pending.count];
        node = enter_leaf_of(builder, node, stack);
        *pv_map_slot(&builder->reached, pv_map_pair(start, stack)) = node;
    }
    return node;
}

static uint32_t enter_folded_stack(struct builder *builder, uint32_t start, pv_stack_id stack)
{
    uint32_t node = enter_stack(builder, start, builder->shapes[stack].head);
    node = enter_marker(builder, node, "[frames folded]");
    for (uint32_t kept = builder->head_frames + 1; kept < builder->most_frames; kept++) {
        PV_PUSH(&builder->pending, stack);
        stack = builder->stacks[stack].caller;
    }
    while (builder->pending.count)
        node = enter_leaf_of(builder, node, builder->pending.items[--builder->pending.count]);
    return node;
}

static void add_total(struct builder *builder, const struct pv_total *total, uint64_t amount)
{
    uint32_t node = ROOT;
    pv_captions_trace(builder->captions, total->thread, 0, &builder->groups);
    PV_EACH (group, &builder->groups.captions)
        node = enter(builder, node, *group);
    if (builder->shapes[total->stack].depth > builder->most_frames)
        node = enter_folded_stack(builder, node, total->stack);
    else
        node = enter_stack(builder, node, total->stack);
    if (node == ROOT)
        node = enter_marker(builder, ROOT, "[no frames]");
    builder->unplaced.items[node].own += amount;
    builder->unplaced.items[node].total += amount;
}

static void sum_towards_root(struct unplaced_node *unplaced, size_t count)
{
    for (size_t i = count - 1; i > ROOT; i--) {
        unplaced[unplaced[i].parent].total += unplaced[i].total;
        unplaced[unplaced[i].parent].size += unplaced[i].size;
    }
}

struct sibling {
    uint32_t parent, index;
    const char *text;
};

static int by_parent_and_text(const void *left, const void *right)
{
    const struct sibling *a = left, *b = right;
    return a->parent != b->parent ? PV_COMPARE(a->parent, b->parent) : strcmp(a->text, b->text);
}

static struct pv_node node_from(const struct unplaced_node *node, uint32_t place, uint32_t depth)
{
    return (struct pv_node){node->caption, depth, place + node->size, node->own, node->total};
}

/* Sorting by parent brings each node up after its parent has been placed. */
static void place_nodes(const struct builder *builder, struct pv_node *nodes)
{
    const struct unplaced_node *unplaced = builder->unplaced.items;
    PV_AUTO_ARRAY PV_ARRAY(struct sibling) order = {0};
    for (uint32_t i = ROOT + 1; i < builder->unplaced.count; i++) {
        const char *text = pv_captions_get(builder->captions, unplaced[i].caption)->text;
        PV_PUSH(&order, (struct sibling){unplaced[i].parent, i, text});
    }
    PV_SORT(&order, by_parent_and_text);

    PV_AUTO_FREE uint32_t *places = pv_alloc(builder->unplaced.count, sizeof(*places));
    nodes[ROOT] = node_from(&unplaced[ROOT], ROOT, 0);
    PV_EACH (child, &order) {
        uint32_t parent = places[child->parent];
        bool is_first = child == order.items || child[-1].parent != child->parent;
        uint32_t place = is_first ? parent + 1 : nodes[places[child[-1].index]].end;
        places[child->index] = place;
        nodes[place] = node_from(&unplaced[child->index], place, nodes[parent].depth + 1);
    }
}

void pv_tree_build(struct pv_tree *tree, struct pv_captions *captions, uint32_t most_frames)
{
    pv_tree_build_counting(tree, captions, most_frames, 0, SIZE_MAX);
}

void pv_tree_build_counting(struct pv_tree *tree, struct pv_captions *captions,
                            uint32_t most_frames, size_t first, size_t end)
{
    const struct pv_profile *profile = captions->profile;
    PV_AUTO(builder) builder = {
        .captions = captions,
        .stacks = profile->stacks.items,
        .most_frames = most_frames,
        .head_frames = most_frames / 4 * 3,
    };
    measure_stacks(&builder, profile->stacks.count);
    pv_caption_id all = pv_captions_of_name(captions, "all", PV_ORIGIN_GROUP);
    PV_PUSH(&builder.unplaced, (struct unplaced_node){.caption = all, .size = 1});
    for (size_t i = 0; i < profile->totals.count; i++) {
        uint64_t amount = pv_values_shown(profile, &profile->totals.items[i]);
        if (amount)
            add_total(&builder, &profile->totals.items[i], i >= first && i < end ? amount : 0);
    }
    sum_towards_root(builder.unplaced.items, builder.unplaced.count);

    /* The maps are the largest part, and would add to the peak. */
    pv_map_release(&builder.children);
    pv_map_release(&builder.reached);
    PV_RESERVE(&tree->nodes, builder.unplaced.count);
    tree->nodes.count = builder.unplaced.count;
    place_nodes(&builder, tree->nodes.items);
}

void pv_tree_release(struct pv_tree *tree)
{
    PV_ARRAY_RELEASE(&tree->nodes);
}
