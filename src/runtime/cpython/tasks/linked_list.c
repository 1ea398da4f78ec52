#include "runtime/cpython/tasks/linked_list.h"

enum {
    NODE_LIMIT = 1 << 24,
    /* Steps back, in one walk, to a node that is still in its list. */
    RETREAT_LIMIT = 4096,
    FLAG_MASK = 3, /* the collector keeps flags in its pointers */
};

struct links {
    pv_address next, previous;
};

static struct links links_at(struct pv_heap *heap, pv_address node)
{
    struct links links;
    if (node % sizeof(pv_address) || !pv_python_read(&heap->python, node, &links, sizeof(links)))
        return (struct links){0};
    return (struct links){links.next & ~(pv_address)FLAG_MASK,
                          links.previous & ~(pv_address)FLAG_MASK};
}

static bool holds(const struct pv_addresses *addresses, pv_address address)
{
    PV_EACH (known, &addresses->list)
        if (*known == address)
            return true;
    return false;
}

/* Either end may be changing, so one that points back is enough. */
void pv_linked_list_find_heads(struct pv_heap *heap, pv_address start, size_t size,
                               struct pv_addresses *heads)
{
    for (size_t offset = 0; offset < size; offset += sizeof(pv_address)) {
        pv_address head = start + offset;
        struct links own = links_at(heap, head);
        if (own.next < PV_PAGE_SIZE || own.previous < PV_PAGE_SIZE ||
            (own.next == head) != (own.previous == head) ||
            (links_at(heap, own.next).previous != head &&
             links_at(heap, own.previous).next != head))
            continue;
        if (!holds(heads, offset))
            PV_PUSH(&heads->list, offset);
        offset += sizeof(pv_address);
    }
}

bool pv_linked_list_walk(struct pv_heap *heap, pv_address head, struct pv_addresses *nodes)
{
    size_t first = nodes->list.count;
    int retreats = 0;
    for (pv_address last = head, node = links_at(heap, head).next; node != head;) {
        struct links links = links_at(heap, node);
        if (links.previous == last && links.next) {
            if (nodes->list.count >= NODE_LIMIT)
                return false;
            PV_PUSH(&nodes->list, node);
            last = node;
            node = links.next;
            continue;
        }
        if (++retreats > RETREAT_LIMIT)
            return false;
        pv_validated_retry(&heap->reader, pv_validated_mark(&heap->reader));
        /* The last node is tried again as the successor of the one before it. */
        if (nodes->list.count > first)
            node = nodes->list.items[--nodes->list.count];
        else
            node = links_at(heap, head).next;
        last = nodes->list.count > first ? nodes->list.items[nodes->list.count - 1] : head;
    }
    return true;
}

static int compare_addresses(const void *a, const void *b)
{
    return PV_COMPARE(*(const pv_address *)a, *(const pv_address *)b);
}

void pv_addresses_sort(struct pv_addresses *addresses)
{
    PV_SORT(&addresses->list, compare_addresses);
    size_t kept = 0;
    PV_EACH (address, &addresses->list)
        if (!kept || *address != addresses->list.items[kept - 1])
            addresses->list.items[kept++] = *address;
    addresses->list.count = kept;
}
