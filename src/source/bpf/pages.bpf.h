/* Copies the native stack, a page to a record.
 *
 * Pages that are not resident are left out. Those are mostly buffers that were never touched, so a
 * copy can reach the root of a stack that is far larger than the copy. */
#pragma once

#include "runtime/probe.bpf.h"
#include "source/bpf/records.h"

enum {
    /* Each missing page costs a fault, so 4 MB is as far as the copy looks. */
    PAGES_A_BATCH = 32,
    PAGE_BATCHES = 32,
};

struct copy {
    struct pv_probe_head head;
    __u64 next, end; /* `end` is 0 if it is not known, and the first missing page ends the copy */
    __u32 count;
    bool is_ring_full;
};

PV_BPF_PER_CPU(this_copy, struct copy)

PV_BPF_INLINE bool send_page(struct copy *copy, __u64 address)
{
    struct pv_bpf_page *page = bpf_ringbuf_reserve(&pv_ring, sizeof(*page), 0);
    if (!page) {
        copy->is_ring_full = true;
        return false;
    }
    page->head = copy->head;
    page->address = address & ~(PV_BPF_PAGE_SIZE - 1);
    page->index = copy->count;
    if (!pv_probe_read(page->bytes, sizeof(page->bytes), page->address)) {
        bpf_ringbuf_discard(page, BPF_RB_NO_WAKEUP);
        return false;
    }
    bpf_ringbuf_submit(page, BPF_RB_NO_WAKEUP);
    return ++copy->count < PV_BPF_PAGE_LIMIT;
}

/* These return whether there is more to copy. */
PV_BPF_FUNCTION copy_next_page(void)
{
    struct copy *copy = this_copy();
    if (!copy || (copy->end && copy->next >= copy->end))
        return false;
    __u64 address = copy->next;
    copy->next += PV_BPF_PAGE_SIZE;
    __u8 byte;
    if (!pv_probe_read(&byte, sizeof(byte), address))
        return copy->end || !copy->count;
    return send_page(copy, address);
}

PV_BPF_FUNCTION copy_page_batch(void)
{
    for (int i = 0; i < PAGES_A_BATCH; i++)
        if (!copy_next_page())
            return false;
    return true;
}

/* Returns the number of pages, or -1 if the ring buffer is full. */
PV_BPF_INLINE int send_pages(const struct pv_probe_head *head, __u64 start, __u64 end)
{
    struct copy *copy = this_copy();
    if (!copy)
        return 0;
    *copy = (struct copy){.head = *head, .next = start & ~(PV_BPF_PAGE_SIZE - 1), .end = end};
    copy->head.kind = PV_BPF_PAGE;
    for (int i = 0; i < PAGE_BATCHES; i++)
        if (!copy_page_batch())
            break;
    return copy->is_ring_full ? -1 : (int)copy->count;
}
