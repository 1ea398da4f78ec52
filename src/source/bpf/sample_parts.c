#include "source/bpf/sample_parts.h"

#include "base/alloc.h"

_Static_assert(PV_BPF_PAGE_BYTES == PV_PAGE_SIZE, "the unwinder asks for pages as they are sent");

/* Its frames are the last of `count`. Those before them came in earlier records. */
static void add_stack(struct pv_probed_stack *probed, struct pv_cursor record)
{
    struct pv_probe_stack *stack = &probed->stack;
    pv_text_cut(&probed->labels, 0);
    pv_cursor_skip(&record, sizeof(struct pv_probe_head));
    bool has_stack = PV_CURSOR_GET(&record, stack);
    size_t first = stack->count - record.left / sizeof(struct pv_probe_frame);
    if (!has_stack || first > probed->frames.count || stack->count > PV_PROBE_DEPTH_LIMIT) {
        *stack = (struct pv_probe_stack){.outcome = PV_PROBE_BROKEN};
        return;
    }
    probed->frames.count = first;
    for (struct pv_probe_frame frame; PV_CURSOR_GET(&record, &frame);)
        PV_PUSH(&probed->frames, frame);
}

static void add_labels(struct pv_probed_stack *probed, struct pv_cursor record)
{
    if (pv_cursor_skip(&record, sizeof(struct pv_probe_head)) && !pv_text_length(&probed->labels))
        pv_text_add_bytes(&probed->labels, record.next, record.left);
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

void pv_sample_parts_add(struct pv_sample_parts *parts, const struct pv_probe_head *head,
                         struct pv_cursor record)
{
    if (head->kind == PV_PROBE_STACK)
        add_stack(&parts->stacks[head->runtime], record);
    else if (head->kind == PV_PROBE_LABELS)
        add_labels(&parts->stacks[head->runtime], record);
    else if (head->kind == PV_BPF_PAGE)
        add_page(parts, record);
    else if (head->kind == PV_BPF_KERNEL_STACK)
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
    struct pv_stack_copy copy = {.read_page = read_page,
                                 .context = parts,
                                 .tid = (pid_t)sample->inner_tid,
                                 .time = (int64_t)sample->time};
    pv_unwind(space, &registers, &copy, unwound);
}

void pv_sample_parts_release(struct pv_sample_parts *parts)
{
    for (size_t i = 0; i < PV_COUNT(parts->stacks); i++) {
        PV_ARRAY_RELEASE(&parts->stacks[i].frames);
        pv_text_release(&parts->stacks[i].labels);
    }
    PV_ARRAY_RELEASE(&parts->pages);
    PV_ARRAY_RELEASE(&parts->kernel);
    PV_ARRAY_RELEASE(&parts->woken);
}
