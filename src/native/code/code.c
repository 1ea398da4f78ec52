#include "native/code/code.h"

#include "target/memory/memory.h"

static size_t read_code(struct pv_machine_code *code, uint64_t address)
{
    if (!code->elf)
        return pv_memory_read_some(code->process, address, code->window, sizeof(code->window));
    const Elf64_Phdr *segment = pv_elf_segment_at(code->elf, address);
    if (!segment || !(segment->p_flags & PF_X))
        return 0;
    return pv_elf_read_at(code->elf, address, code->window, sizeof(code->window));
}

struct pv_cursor pv_code_at(struct pv_machine_code *code, uint64_t address, size_t size)
{
    struct pv_cursor bytes = pv_cursor_over(code->window, code->window_size);
    if (pv_cursor_skip(&bytes, address - code->window_start) && bytes.left >= size)
        return bytes;
    code->window_start = address;
    code->window_size = read_code(code, address);
    return pv_cursor_over(code->window, code->window_size);
}
