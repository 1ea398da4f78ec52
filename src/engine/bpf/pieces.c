#include "engine/bpf/pieces.h"

#include "base/alloc.h"

_Static_assert(PV_BPF_PAGE_BYTES == PV_PAGE_SIZE, "the unwinder asks for pages as they are sent");

static void add_stack(struct pv_pieces *pieces, struct pv_cursor record)
{
    if (!pieces->stack)
        pieces->stack = PV_NEW(struct pv_probe_stack);
    pv_cursor_skip(&record, sizeof(struct pv_probe_head));
    pv_cursor_read(&record, pieces->stack, PV_MIN(record.left, sizeof(*pieces->stack)));
    pieces->stack->count = PV_MIN(pieces->stack->count, (__u32)PV_PROBE_DEPTH_LIMIT);
}

static void add_page(struct pv_pieces *pieces, struct pv_cursor record)
{
    __u64 index;
    if (!PV_CURSOR_GET_AT(record, offsetof(struct pv_bpf_page, index), &index) ||
        index > pieces->pages.count || index >= PV_BPF_PAGE_LIMIT)
        return;
    struct pv_bpf_page *pages = PV_RESERVE(&pieces->pages, index + 1);
    pieces->pages.count = index + PV_CURSOR_GET(&record, &pages[index]);
}

static void add_kernel_stack(struct pv_pieces *pieces, struct pv_cursor record)
{
    pieces->kernel.count = 0;
    pv_cursor_skip(&record, sizeof(struct pv_probe_head));
    for (uint64_t address; PV_CURSOR_GET(&record, &address);)
        PV_PUSH(&pieces->kernel, address);
}

void pv_pieces_add(struct pv_pieces *pieces, uint32_t kind, struct pv_cursor record)
{
    if (kind == PV_PROBE_STACK)
        add_stack(pieces, record);
    else if (kind == PV_BPF_PAGE)
        add_page(pieces, record);
    else if (kind == PV_BPF_KERNEL_STACK)
        add_kernel_stack(pieces, record);
}

static bool read_page(void *context, pv_address address, void *out)
{
    const struct pv_pieces *pieces = context;
    PV_EACH (page, &pieces->pages) {
        if (page->address == address) {
            memcpy(out, page->bytes, sizeof(page->bytes));
            return true;
        }
    }
    return false;
}

void pv_pieces_unwind(struct pv_pieces *pieces, const struct pv_bpf_sample *sample,
                      struct pv_address_space *space, struct pv_unwound *unwound)
{
    struct pv_registers registers = {0};
    for (unsigned i = 0; i < PV_REGISTER_COUNT && sample->has_registers; i++)
        pv_registers_set(&registers, i, sample->registers[i]);
    pieces->pages.count = PV_MIN(pieces->pages.count, (size_t)sample->page_count);
    struct pv_stack_copy copy = {.read_page = read_page, .context = pieces};
    pv_unwind(space, &registers, &copy, unwound);
}

void pv_pieces_release(struct pv_pieces *pieces)
{
    free(PV_TAKE(pieces->stack));
    PV_ARRAY_RELEASE(&pieces->pages);
    PV_ARRAY_RELEASE(&pieces->kernel);
}
