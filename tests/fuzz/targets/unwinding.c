/* Unwinds from addresses of an ELF file, by its CFI, Go table and machine code. */
#include "library_file.h"
#include "mutation.h"
#include "native/code/accessor.h"
#include "native/code/loops.h"
#include "native/code/spin.h"
#include "native/unwind/stack_scan.h"

enum {
    STACK_START = 0x300000,
    REPEATS = 4, /* of the head's stack */
};

/* Its two highest bits say what it points to. */
static uint64_t word_for(uint16_t code)
{
    static const uint64_t bases[] = {FUZZ_LIBRARY_START, FUZZ_LOOSE_START, STACK_START, 0};
    return bases[code >> 14] + (code & 0x3fff);
}

static void scan(struct fuzz_library *library, const struct pv_stack_copy *stack)
{
    PV_AUTO(pv_stack_scan) scan = {0};
    if (pv_stack_scan(&scan, library->space, stack))
        PV_EACH (frame, &scan.unwound.frames)
            if (frame->module)
                pv_loops_from(frame->module, frame->address + 1);
}

static size_t unwind_from(struct fuzz_library *library, pv_address pc)
{
    const struct fuzz_library_head *head = &library->head;
    uint64_t words[REPEATS * PV_COUNT(head->stack)];
    for (size_t i = 0; i < PV_COUNT(words); i++)
        words[i] = word_for(head->stack[i % PV_COUNT(head->stack)]);
    struct pv_stack_copy stack = {.start = STACK_START, .bytes = words, .size = sizeof(words)};
    struct pv_registers registers = {0};
    for (unsigned i = 0; i < PV_REGISTER_COUNT; i++)
        if (head->known_registers >> i % 32 & 1)
            pv_registers_set(&registers, i, STACK_START + i * sizeof(*words));
    pv_registers_set(&registers, PV_REGISTER_SP, STACK_START);
    pv_registers_set(&registers, PV_REGISTER_PC, pc);

    PV_AUTO(pv_unwound) unwound = {0};
    pv_unwind(library->space, &registers, &stack, &unwound);
    FUZZ_CHECK(unwound.frames.count <= PV_UNWIND_FRAME_LIMIT);
    if (unwound.frames.count && unwound.frames.items[0].module)
        pv_spin_is_at(unwound.frames.items[0].module, unwound.frames.items[0].address);
    scan(library, &stack);
    return unwound.frames.count;
}

bool fuzz_one(struct pv_cursor input)
{
    PV_AUTO(fuzz_library) library;
    fuzz_library_load(&library, input);
    pv_address_space_set_hints(
        library.space, (struct pv_unwind_hints){library.head.framing % (PV_FRAMING_LINKED + 1),
                                                .inode = library.head.is_runtime});
    bool found_caller = false;
    for (unsigned i = 0; i < FUZZ_LIBRARY_ADDRESSES; i++)
        found_caller |= unwind_from(&library, fuzz_library_address(&library, i)) > 1;
    pv_address loose = FUZZ_LOOSE_START + library.head.first;
    unwind_from(&library, loose);
    pv_accessor_variable(library.process, loose);
    return found_caller;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
    (void)room;
    return fuzz_mutate_in_place(bytes, size, seed);
}
