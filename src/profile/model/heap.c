#include "profile/model/heap.h"

#include <string.h>

#include "base/alloc.h"
#include "profile/model/values.h"

bool pv_heap_is_shown(const struct pv_profile *profile)
{
    const char *name = pv_values_type(profile, profile->shown_value).name ?: "";
    return strcmp(name, PV_HEAP_BYTES) == 0 || strcmp(name, PV_HEAP_OBJECTS) == 0;
}

static int compare_names(const void *left, const void *right)
{
    const struct pv_heap_type *a = left, *b = right;
    return strcmp(a->name, b->name);
}

static int compare_types(const void *left, const void *right)
{
    const struct pv_heap_type *a = left, *b = right;
    return PV_COMPARE(b->bytes, a->bytes) ?: compare_names(a, b);
}

void pv_heap_types_settle(struct pv_heap_types *types)
{
    PV_SORT(&types->list, compare_names);
    size_t kept = 0;
    PV_EACH (type, &types->list) {
        struct pv_heap_type *last = kept ? &types->list.items[kept - 1] : NULL;
        if (!last || compare_names(last, type) != 0) {
            types->list.items[kept++] = *type;
            continue;
        }
        last->count += type->count;
        last->bytes += type->bytes;
        free(type->name);
    }
    types->list.count = kept;
    PV_SORT(&types->list, compare_types);
}

void pv_heap_types_release(struct pv_heap_types *types)
{
    PV_EACH (type, &types->list)
        free(type->name);
    PV_ARRAY_RELEASE(&types->list);
    *types = (struct pv_heap_types){0};
}

static int compare_holders(const void *left, const void *right)
{
    const struct pv_holder *a = left, *b = right;
    return PV_COMPARE(b->bytes, a->bytes) ?: strcmp(a->path, b->path) ?: PV_COMPARE(a->pid, b->pid);
}

void pv_heap_snapshot_sort_holders(struct pv_heap_snapshot *snapshot)
{
    PV_SORT(&snapshot->holders, compare_holders);
}

static char *copy(const char *text)
{
    return text ? pv_strdup(text) : NULL;
}

static void add_memory(struct pv_memory_use *sum, const struct pv_memory_use *part)
{
    sum->resident += part->resident;
    for (size_t i = 0; i < PV_MEMORY_PART_COUNT; i++)
        sum->parts[i] += part->parts[i];
    sum->other_allocator = sum->other_allocator ?: copy(part->other_allocator);
    sum->shared += part->shared;
    sum->copied += part->copied;
    sum->is_forked |= part->is_forked;
}

void pv_heap_snapshot_add(struct pv_heap_snapshot *sum, const struct pv_heap_snapshot *part)
{
    add_memory(&sum->memory, &part->memory);
    PV_EACH (type, &part->types.list)
        PV_PUSH(&sum->types.list,
                (struct pv_heap_type){copy(type->name), type->count, type->bytes});
    sum->types.count += part->types.count;
    sum->types.bytes += part->types.bytes;
    pv_heap_types_settle(&sum->types);

    PV_EACH (holder, &part->holders) {
        struct pv_holder same = *holder;
        same.path = copy(holder->path);
        same.type = copy(holder->type);
        same.also = copy(holder->also);
        same.mostly = copy(holder->mostly);
        same.mostly_type = copy(holder->mostly_type);
        PV_PUSH(&sum->holders, same);
    }
    pv_heap_snapshot_sort_holders(sum);
    sum->has_holders |= part->has_holders;
    sum->limit = sum->limit ?: copy(part->limit);
    sum->losses.objects += part->losses.objects;
    sum->losses.references += part->losses.references;
    sum->losses.bytes += part->losses.bytes;
}

void pv_heap_snapshot_release(struct pv_heap_snapshot *snapshot)
{
    free(snapshot->command);
    free(snapshot->runtime);
    free(snapshot->memory.other_allocator);
    pv_heap_types_release(&snapshot->types);
    PV_EACH (holder, &snapshot->holders) {
        free(holder->path);
        free(holder->type);
        free(holder->also);
        free(holder->mostly);
        free(holder->mostly_type);
    }
    PV_ARRAY_RELEASE(&snapshot->holders);
    PV_EACH (node, &snapshot->tree)
        free(node->name);
    PV_ARRAY_RELEASE(&snapshot->tree);
    free(snapshot->limit);
    *snapshot = (struct pv_heap_snapshot){0};
}
