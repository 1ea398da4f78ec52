/* Reads the heap in a memory image, and writes it in each form. The interpreter is not searched
 * for: the image's head has its version as `value_size`, and its list of interpreters as
 * `program_headers`. `stack_start` is where libc's data is. */
#include "format/heap/heap.h"

#include "base/alloc.h"
#include "heap/memory_use.h"
#include "heap/snapshot.h"
#include "memory_image.h"
#include "mutation.h"
#include "output.h"
#include "profile/model/values.h"
#include "runtime/cpython/cpython.h"
#include "runtime/cpython/instance.h"
#include "runtime/cpython/layout/versions.h"
#include "ui/heap.h"

enum {
    READS = 3000,            /* about those of one input */
    MAPPED_LIMIT = 48 << 20, /* as the time rightly follows the size of a core */
    MOST_DAMAGE = 40,        /* words at once, as an image has thousands */
    LIBC_DATA_SIZE = 8 << 10,
};

static void save_segments(struct pv_core_file *file)
{
    PV_EACH (segment, &file->segments) {
        segment->saved = PV_MIN(segment->end - segment->start, MAPPED_LIMIT - file->size);
        file->size += segment->saved;
    }
}

static bool open_process(struct pv_heap_process *process, const struct fuzz_image *image)
{
    struct pv_passive *memory = process->memory = pv_passive_open_core(image->core);
    pv_heap_labels_init(&process->labels);
    pv_threads_init(&process->threads, memory->process, NULL);
    struct pv_cpython *self = PV_NEW(struct pv_cpython);
    struct pv_python_version version = {3, image->head.value_size % 16,
                                        .free_threaded = image->head.value_size & 16};
    *self = (struct pv_cpython){
        .runtime.kind = &pv_cpython_runtime,
        .python = {memory->process, version, .heap_layout = pv_layouts_of_heap(&version),
                   .interpreters = image->head.program_headers},
        .states = {.python = &self->python, .threads = &process->threads},
    };
    process->runtime = process->runtimes.items[process->runtimes.count++] = &self->runtime;
    process->part = pv_cpython_runtime.heap;
    struct pv_heap_reader settings = {memory, &process->images, &process->labels, true,
                                      .shows_keys = image->head.is_dumped & 1};
    return fuzz_succeeds(pv_layouts_choose(&version, &self->python.layout)) &&
           fuzz_succeeds(process->part->open(process->runtime, &settings, &process->reader));
}

static void read_bins(struct pv_passive *memory, pv_address data)
{
    PV_AUTO(pv_glibc_malloc) glibc = {.memory = memory};
    struct pv_image library = {.data = {{data, data + LIBC_DATA_SIZE}}, .data_count = 1};
    pv_glibc_malloc_read_bins(&glibc, &library);
}

static void check_sums(const struct pv_heap_snapshot *snapshot)
{
    uint64_t resident = 0, drawn = 0, listed = 0;
    for (size_t i = 0; i < PV_MEMORY_SWAP; i++)
        resident += snapshot->memory.parts[i];
    FUZZ_CHECK(resident == snapshot->memory.resident);
    PV_EACH (node, &snapshot->tree)
        drawn += node->own_count;
    PV_EACH (holder, &snapshot->holders)
        listed += holder->count;
    FUZZ_CHECK(listed <= drawn && drawn <= snapshot->types.count);
    FUZZ_CHECK(!snapshot->has_holders || drawn + snapshot->losses.objects >= snapshot->types.count);
}

/* Returns whether the scene's holders were found. */
static bool write_all(struct pv_heap_snapshot *snapshot, bool are_several)
{
    pv_heap_snapshots snapshots = {snapshot, 1, 1};
    PV_AUTO(fuzz_output) text, json;
    pv_heap_print(fuzz_output_open(&text), snapshot, SIZE_MAX);
    fuzz_check_plain(&text);
    pv_heap_write_json(fuzz_output_open(&json), &snapshots, are_several);
    fuzz_check_json(&json);
    PV_AUTO(pv_profile) profile;
    pv_profile_init(&profile, PV_DETAIL_STACKS);
    pv_heap_fill_profile(&profile, &snapshots);
    struct pv_cursor printed = fuzz_output_so_far(&text), again = printed;
    return pv_cursor_past(&printed, "__main__.KEPT") && pv_cursor_past(&again, "local mine in");
}

bool fuzz_one(struct pv_cursor input)
{
    PV_AUTO(fuzz_image) image;
    fuzz_image_load(&image, input);
    save_segments(&image.core->file);
    struct pv_memory_use use = {0};
    pv_memory_use_parse(pv_cursor_over(input.next, PV_MIN(input.left, image.head.maps_size)), &use);

    PV_AUTO(pv_heap_process) process = {0};
    PV_AUTO(pv_heap_snapshot) snapshot = {0};
    if (!open_process(&process, &image))
        return false;
    read_bins(process.memory, image.head.stack_start);
    if (!fuzz_succeeds(pv_heap_snapshot_read(&process, &(struct pv_heap_options){0}, &snapshot)))
        return false;
    check_sums(&snapshot);
    return write_all(&snapshot, image.head.is_moving & 1);
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
    uint64_t state = seed;
    for (uint64_t left = 1 + fuzz_random(&state, MOST_DAMAGE); left; left--)
        size =
            fuzz_image_mutate(bytes, size, room, (unsigned)fuzz_random(&state, UINT32_MAX), READS);
    return size;
}
