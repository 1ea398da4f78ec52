#include "source/bpf/sample_parts.h"

#include "base/alloc.h"

_Static_assert(PV_BPF_PAGE_BYTES == PV_PAGE_SIZE, "the unwinder asks for pages as they are sent");

static void add_stack(struct pv_sample_parts *parts, struct pv_cursor record)
{
    if (!parts->stack)
        parts->stack = PV_NEW(struct pv_probe_stack);
    pv_cursor_skip(&record, sizeof(struct pv_probe_head));
    pv_cursor_read(&record, parts->stack, PV_MIN(record.left, sizeof(*parts->stack)));
    parts->stack->count = PV_MIN(parts->stack->count, (__u32)PV_PROBE_DEPTH_LIMIT);
}

static void add_page(struct pv_sample_parts *parts, struct pv_cursor record)
{
    __u64 index;
    if (!PV_CURSOR_GET_AT(record, offsetof(struct pv_bpf_page, index), &index) ||
        index > parts->pages.count || index >= PV_BPF_PAGE_LIMIT)
        return;
    struct pv_bpf_page *pages = PV_RESERVE(&parts->pages, index + 1);
    parts->pages.count = index + PV_CURSOR_GET(&record, &pages[index]);
}

static void add_kernel_stack(struct pv_sample_parts *parts, struct pv_cursor record)
{
    parts->kernel.count = 0;
    pv_cursor_skip(&record, sizeof(struct pv_probe_head));
    for (uint64_t address; PV_CURSOR_GET(&record, &address);)
        PV_PUSH(&parts->kernel, address);
}

void pv_sample_parts_add(struct pv_sample_parts *parts, uint32_t kind, struct pv_cursor record)
{
    if (kind == PV_PROBE_STACK)
        add_stack(parts, record);
    else if (kind == PV_BPF_PAGE)
        add_page(parts, record);
    else if (kind == PV_BPF_KERNEL_STACK)
        add_kernel_stack(parts, record);
}

static bool read_page(void *context, pv_address address, void *out)
{
    const struct pv_sample_parts *parts = context;
    PV_EACH (page, &parts->pages) {
        if (page->address == address) {
            memcpy(out, page->bytes, sizeof(page->bytes));
            return true;
        }
    }
    return false;
}

void pv_sample_parts_unwind(struct pv_sample_parts *parts, const struct pv_bpf_sample *sample,
                            struct pv_address_space *space, struct pv_unwound *unwound)
{
    struct pv_registers registers = {0};
    for (unsigned i = 0; i < PV_REGISTER_COUNT && sample->has_registers; i++)
        pv_registers_set(&registers, i, sample->registers[i]);
    parts->pages.count = PV_MIN(parts->pages.count, (size_t)sample->page_count);
    struct pv_stack_copy copy = {.read_page = read_page, .context = parts};
    pv_unwind(space, &registers, &copy, unwound);
}

void pv_sample_parts_release(struct pv_sample_parts *parts)
{
    free(PV_TAKE(parts->stack));
    PV_ARRAY_RELEASE(&parts->pages);
    PV_ARRAY_RELEASE(&parts->kernel);
}
