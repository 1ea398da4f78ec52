#include "heap/process.h"

static struct pv_error *find_runtime(struct pv_heap_process *process)
{
    struct pv_runtime_search search = {0};
    PV_TRY(pv_runtimes_detect(&process->runtimes, &process->threads, &search));
    PV_EACH (runtime, &process->runtimes) {
        if ((*runtime)->kind->heap) {
            process->runtime = *runtime;
            process->part = (*runtime)->kind->heap;
            return NULL;
        }
    }
    return pv_error_remedy(
        pv_error_new(PV_UNSUPPORTED, "cannot read the heap of process %d, which runs %s",
                     process->memory->process->pid, process->runtimes.items[0]->title),
        "that takes CPython 3.8 or later");
}

struct pv_error *pv_heap_process_open(struct pv_heap_process *process, struct pv_passive *memory,
                                      struct pv_heap_wishes wishes)
{
    *process = (struct pv_heap_process){.memory = memory};
    pv_heap_labels_init(&process->labels);
    pv_threads_init(&process->threads, memory->process, NULL);
    memory->may_swap_in = true;
    PV_TRY(find_runtime(process));
    pv_images_find(&process->images, memory->process, &memory->mappings);
    memory->may_swap_in = false;
    struct pv_heap_reader settings = {
        .memory = memory,
        .images = &process->images,
        .labels = &process->labels,
        .wants_references = wishes.references,
        .shows_keys = wishes.keys,
    };
    return process->part->open(process->runtime, &settings, &process->reader);
}

struct pv_error *pv_heap_process_check(struct pv_heap_process *process)
{
    struct pv_passive *memory = process->memory;
    pv_passive_forget_all(memory);
    pv_passive_is_resident(memory, process->runtime->code);
    if (!memory->has_ended)
        return NULL;
    return pv_error_remedy(
        pv_error_new(PV_GONE, "process %d ended while it was being read", memory->process->pid),
        "if it was killed for want of memory, read the next one earlier");
}

void pv_heap_process_release(struct pv_heap_process *process)
{
    if (!process->memory)
        return;
    if (process->reader)
        process->part->free(process->reader);
    pv_runtimes_release(&process->runtimes);
    pv_images_release(&process->images);
    pv_threads_release(&process->threads);
    pv_heap_labels_release(&process->labels);
    pv_passive_free(process->memory);
    *process = (struct pv_heap_process){0};
}
