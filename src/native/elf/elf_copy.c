/* Rebuilds an ELF file from what a process has mapped of it. */
#include "base/alloc.h"
#include "native/elf/elf_file.h"
#include "target/memory/memory.h"

/* The copy is made on the sampling thread, and this much takes a few milliseconds. */
#define COPY_LIMIT ((size_t)16 << 20)

/* Of a file past the limit, only the tables at its start and its CFI are taken. */
#define TABLE_LIMIT (COPY_LIMIT / 4)

struct pv_elf *pv_elf_from_process(struct pv_process *process, pv_address header)
{
    void *page = pv_alloc(1, PV_PAGE_SIZE);
    struct pv_elf *elf =
        pv_elf_from_bytes(page, pv_memory_read_some(process, header, page, PV_PAGE_SIZE));
    const Elf64_Phdr *first = elf ? pv_elf_segment(elf, PT_LOAD) : NULL;
    if (!first) {
        pv_elf_free(elf);
        return NULL;
    }
    elf->copied_bias = header - (first->p_vaddr - first->p_offset);
    elf->sections.count = 0;
    return elf;
}

/* Copies from `address` towards the end of its segment, and returns how much that was. */
static size_t copy_from(struct pv_elf *elf, struct pv_process *process, uint64_t address,
                        size_t limit)
{
    const Elf64_Phdr *segment = pv_elf_segment_at(elf, address);
    if (!segment || limit == 0)
        return 0;
    uint64_t skipped = address - segment->p_vaddr;
    size_t size = PV_MIN(segment->p_filesz - skipped, limit);
    struct pv_elf_piece piece = {.offset = segment->p_offset + skipped, .bytes = pv_alloc(size, 1)};
    piece.size = pv_memory_read_some(process, elf->copied_bias + address, piece.bytes, size);
    PV_PUSH(&elf->pieces, piece);
    elf->size = PV_MAX(elf->size, piece.offset + piece.size);
    return size;
}

static bool is_constant(const Elf64_Phdr *segment)
{
    return segment->p_type == PT_LOAD && !(segment->p_flags & PF_W);
}

static bool fits_whole(const struct pv_elf *elf)
{
    size_t total = 0;
    for (size_t i = 0; i < elf->segments.count; i++) {
        const Elf64_Phdr *segment = &elf->segments.items[i];
        if (is_constant(segment))
            total += PV_MIN(segment->p_filesz, COPY_LIMIT);
    }
    return total < COPY_LIMIT;
}

void pv_elf_copy_segments(struct pv_elf *elf, struct pv_process *process)
{
    const Elf64_Phdr *dynamic = pv_elf_segment(elf, PT_DYNAMIC);
    if (dynamic)
        copy_from(elf, process, dynamic->p_vaddr, PV_MIN(dynamic->p_filesz, PV_PAGE_SIZE));
    if (fits_whole(elf)) {
        PV_EACH (segment, &elf->segments)
            if (is_constant(segment))
                copy_from(elf, process, segment->p_vaddr, segment->p_filesz);
        return;
    }
    size_t used = copy_from(elf, process, pv_elf_segment(elf, PT_LOAD)->p_vaddr, TABLE_LIMIT);
    const Elf64_Phdr *cfi = pv_elf_segment(elf, PT_GNU_EH_FRAME);
    if (cfi)
        copy_from(elf, process, cfi->p_vaddr, COPY_LIMIT - used);
}
