#include "runtime/cpython/pthreads.h"

#include "target/memory.h"

enum {
    DESCRIPTOR_SIZE = 2304, /* glibc's, which is the largest */
    KEYS_END = 1536,        /* its first 32 keys lie before this */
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
