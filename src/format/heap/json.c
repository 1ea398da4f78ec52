#include "base/json_writer.h"
#include "format/heap/heap.h"

static void put_memory(struct pv_json_writer *json, const struct pv_memory_use *use)
{
    static const char *const keys[PV_MEMORY_PART_COUNT] = {
        [PV_MEMORY_OBJECTS] = "python_objects",
        [PV_MEMORY_ALLOCATOR_FREE] = "python_free",
        [PV_MEMORY_MALLOC_USED] = "malloc_used",
        [PV_MEMORY_MALLOC_FREE] = "malloc_free",
        [PV_MEMORY_OTHER_ALLOCATOR] = "other_allocator",
        [PV_MEMORY_STACKS] = "stacks",
        [PV_MEMORY_FILES] = "mapped_files",
        [PV_MEMORY_SHARED_MEMORY] = "shared_memory",
        [PV_MEMORY_UNEXPLAINED] = "unexplained",
    };
    pv_json_begin_object(json, "memory");
    pv_json_put_uint(json, "resident", use->resident);
    pv_json_begin_object(json, "parts");
    for (size_t i = 0; i < PV_MEMORY_PART_COUNT; i++)
        if (keys[i])
            pv_json_put_uint(json, keys[i], use->parts[i]);
    pv_json_end_object(json);
    pv_json_put_uint(json, "swap", use->parts[PV_MEMORY_SWAP]);
    pv_json_put_string_or_null(json, "allocator", use->other_allocator);
    if (use->is_forked) {
        pv_json_put_uint(json, "shared", use->shared);
        pv_json_put_uint(json, "copied", use->copied);
    }
    pv_json_end_object(json);
}

static void put_holder(struct pv_json_writer *json, const struct pv_holder *holder)
{
    static const char *const kinds[] = {[PV_HOLDER_NAMED] = "named",
                                        [PV_HOLDER_NATIVE] = "native",
                                        [PV_HOLDER_GARBAGE] = "garbage"};
    pv_json_begin_object(json, NULL);
    pv_json_put_string(json, "path", holder->path);
    pv_json_put_uint(json, "bytes", holder->bytes);
    pv_json_put_uint(json, "count", holder->count);
    pv_json_put_string(json, "kind", kinds[holder->kind]);
    pv_json_put_string_or_null(json, "type", holder->type);
    pv_json_put_bool(json, "is_rest", holder->is_rest);
    pv_json_put_string_or_null(json, "mostly", holder->mostly);
    pv_json_put_string_or_null(json, "also", holder->also);
    pv_json_put_int(json, "pid", holder->pid);
    pv_json_end_object(json);
}

static void put_members(struct pv_json_writer *json, const struct pv_heap_snapshot *snapshot)
{
    if (snapshot->command) {
        pv_json_put_int(json, "pid", snapshot->pid);
        pv_json_put_string(json, "command", snapshot->command);
        pv_json_put_string(json, "runtime", snapshot->runtime);
    }
    put_memory(json, &snapshot->memory);
    pv_json_put_uint(json, "count", snapshot->types.count);
    pv_json_put_uint(json, "bytes", snapshot->types.bytes);
    pv_json_begin_array(json, "types");
    PV_EACH (type, &snapshot->types.list) {
        pv_json_begin_object(json, NULL);
        pv_json_put_string(json, "name", type->name);
        pv_json_put_uint(json, "count", type->count);
        pv_json_put_uint(json, "bytes", type->bytes);
        pv_json_end_object(json);
    }
    pv_json_end_array(json);
    pv_json_begin_array(json, "holders");
    PV_EACH (holder, &snapshot->holders)
        put_holder(json, holder);
    pv_json_end_array(json);
    pv_json_put_string_or_null(json, "limit", snapshot->limit);
    pv_json_begin_object(json, "unread");
    pv_json_put_uint(json, "objects", snapshot->losses.objects);
    pv_json_put_uint(json, "references", snapshot->losses.references);
    pv_json_put_uint(json, "bytes", snapshot->losses.bytes);
    pv_json_end_object(json);
}

static void put_several(struct pv_json_writer *json, const pv_heap_snapshots *snapshots)
{
    PV_AUTO(pv_heap_snapshot) sum = {0};
    PV_EACH (snapshot, snapshots)
        pv_heap_snapshot_add(&sum, snapshot);
    put_members(json, &sum);
    pv_json_begin_array(json, "processes");
    PV_EACH (snapshot, snapshots) {
        pv_json_begin_object(json, NULL);
        put_members(json, snapshot);
        pv_json_end_object(json);
    }
    pv_json_end_array(json);
}

void pv_heap_write_json(FILE *out, const pv_heap_snapshots *snapshots, bool are_several)
{
    PV_AUTO(pv_json_writer) json = {
        .out = out, .wrap_depth = are_several ? 4 : 2, .is_pretty = true};
    pv_json_begin_object(&json, NULL);
    if (are_several)
        put_several(&json, snapshots);
    else
        put_members(&json, snapshots->items);
    pv_json_end_object(&json);
    fputc('\n', out);
}
