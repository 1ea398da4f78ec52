#include "resolve/tasks/order.h"

static int compare_names(const void *left, const void *right, void *context)
{
    const struct pv_runtime_tasks *tasks = context;
    const struct pv_runtime_task *a = &tasks->list.items[*(const uint32_t *)left];
    const struct pv_runtime_task *b = &tasks->list.items[*(const uint32_t *)right];
    const char *text = pv_text_string(&tasks->text);
    return strverscmp(text + a->name, text + b->name) ?: PV_COMPARE(a->address, b->address);
}

/* Each list of siblings ends up reversed, which the stack of pending places undoes. */
static void link_children(struct pv_task_order *order, const struct pv_runtime_tasks *tasks)
{
    struct pv_task_node *nodes = PV_RESERVE(&order->nodes, tasks->list.count);
    memset(nodes, 0, tasks->list.count * sizeof(*nodes));
    PV_EACH (index, &order->sorted) {
        uint32_t awaiter = tasks->list.items[*index].awaiter;
        if (awaiter == PV_NO_AWAITER)
            continue;
        nodes[*index].next_sibling = nodes[awaiter].first_child;
        nodes[awaiter].first_child = *index + 1;
    }
}

static void place_tree(struct pv_task_order *order, struct pv_task_place root)
{
    struct pv_task_node *nodes = order->nodes.items;
    for (PV_PUSH(&order->pending, root); order->pending.count;) {
        struct pv_task_place place = order->pending.items[--order->pending.count];
        if (nodes[place.task].is_placed)
            continue;
        if (place.depth == PV_TASK_DEPTH_LIMIT) {
            PV_PUSH(&order->roots, (struct pv_task_place){place.task, 0, PV_ROOT_TOO_DEEP});
            continue;
        }
        nodes[place.task].is_placed = true;
        PV_PUSH(&order->places, place);
        for (uint32_t next = nodes[place.task].first_child; next;
             next = nodes[next - 1].next_sibling)
            PV_PUSH(&order->pending, (struct pv_task_place){next - 1, place.depth + 1, 0});
    }
}

static void place_from(struct pv_task_order *order, uint32_t task, enum pv_task_root root)
{
    order->roots.count = 0;
    PV_PUSH(&order->roots, (struct pv_task_place){task, 0, root});
    for (size_t i = 0; i < order->roots.count; i++)
        place_tree(order, order->roots.items[i]);
}

/* A task that no root leads to hangs from a cycle. */
static uint32_t climb_to_cycle(struct pv_task_order *order, const struct pv_runtime_tasks *tasks,
                               uint32_t task)
{
    for (; !order->nodes.items[task].is_climbed; task = tasks->list.items[task].awaiter)
        order->nodes.items[task].is_climbed = true;
    return task;
}

void pv_task_order_make(struct pv_task_order *order, const struct pv_runtime_tasks *tasks,
                        bool by_name)
{
    order->places.count = order->sorted.count = 0;
    for (uint32_t i = 0; i < tasks->list.count; i++)
        PV_PUSH(&order->sorted, i);
    if (by_name && order->sorted.count)
        qsort_r(order->sorted.items, order->sorted.count, sizeof(uint32_t), compare_names,
                (void *)tasks);
    link_children(order, tasks);
    PV_EACH (index, &order->sorted)
        if (tasks->list.items[*index].awaiter == PV_NO_AWAITER)
            place_from(order, *index, PV_ROOT_PLAIN);
    PV_EACH (index, &order->sorted)
        if (!order->nodes.items[*index].is_placed)
            place_from(order, climb_to_cycle(order, tasks, *index), PV_ROOT_IN_CYCLE);
}

void pv_task_order_release(struct pv_task_order *order)
{
    PV_ARRAY_RELEASE(&order->places);
    PV_ARRAY_RELEASE(&order->nodes);
    PV_ARRAY_RELEASE(&order->sorted);
    PV_ARRAY_RELEASE(&order->pending);
    PV_ARRAY_RELEASE(&order->roots);
}
