#include "runtime/libc/pthreads.h"

#include "target/memory/memory.h"

enum {
    DESCRIPTOR_SIZE = 2304, /* glibc's, which is the largest */
    KEYS_END = 1536,        /* its first 32 keys lie before this */
    /* In glibc's, from the id to the newest handler that would run if the thread were cancelled. */
    CLEANUP_DISTANCE = 40,
    WAIT_FRAME_SIZE = 256,  /* more than pthread_cond_wait() has on the stack */
    MUSL_TID_LIMIT = 64,    /* glibc keeps the id further in */
    MUSL_FUTEX_OFFSET = 20, /* in an entry of the queue, which starts with the one before it */
    QUEUE_LIMIT = 1024,
};

uint32_t pv_pthreads_published_tid_offset(const struct pv_images *images)
{
    /* libc is loaded early, so it lies near the end. */
    for (size_t i = images->list.count; i-- > 0;) {
        const struct pv_image *image = &images->list.items[i];
        pv_address address = pv_image_dynamic_symbol(image, "_thread_db_pthread_tid");
        struct {
            uint32_t bits, count, offset;
        } field;
        if (address && PV_MEMORY_GET(image->process, address, &field) && field.bits == 32 &&
            field.offset < DESCRIPTOR_SIZE)
            return field.offset;
    }
    return 0;
}

bool pv_pthreads_range_holds(struct pv_process *process, pv_address start, pv_address end,
                             pv_address value)
{
    pv_address words[PV_PAGE_SIZE / sizeof(pv_address)];
    start &= ~(pv_address)(sizeof(*words) - 1);
    while (end > start) {
        pv_address page = PV_MAX((end - 1) & ~(PV_PAGE_SIZE - 1), start);
        size_t count = (end - page) / sizeof(*words);
        if (!pv_memory_read(process, page, words, count * sizeof(*words)))
            return false;
        for (size_t i = 0; i < count; i++)
            if (words[i] == value)
                return true;
        end = page;
    }
    return false;
}

bool pv_pthreads_key_holds(struct pv_process *process, pv_address pthread, pv_address value)
{
    return pv_pthreads_range_holds(process, pthread, pthread + KEYS_END, value);
}

/* A handler is a function and its argument. That is the semaphore, or else a block beside the
 * handler on the stack, whose second word is the condition. */
pv_address pv_pthreads_awaited(struct pv_snapshot *snapshot, uint32_t tid_offset,
                               pv_address pthread)
{
    pv_address handler, argument, condition;
    if (tid_offset <= MUSL_TID_LIMIT ||
        !PV_SNAPSHOT_GET(snapshot, pthread + tid_offset + CLEANUP_DISTANCE, &handler) || !handler ||
        !PV_SNAPSHOT_GET(snapshot, handler + sizeof(pv_address), &argument))
        return 0;
    if (PV_MAX(handler, argument) - PV_MIN(handler, argument) > WAIT_FRAME_SIZE)
        return argument;
    if (!PV_SNAPSHOT_GET(snapshot, argument + sizeof(pv_address), &condition))
        return 0;
    /* A semaphore may be on the stack too. Its second word is a flag. */
    return (uint32_t)condition < PV_PAGE_SIZE ? argument : condition;
}

pv_address pv_pthreads_queue_of(struct pv_process *process, uint32_t tid_offset, pv_address futex)
{
    pv_address entry = futex - MUSL_FUTEX_OFFSET, before;
    if (tid_offset > MUSL_TID_LIMIT || entry % sizeof(entry))
        return 0;
    for (int i = 0; i < QUEUE_LIMIT && PV_MEMORY_GET(process, entry, &before); i++) {
        if (!before)
            return entry;
        entry = before;
    }
    return 0;
}
