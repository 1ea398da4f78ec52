/* Names V8's frames in a made-up heap. An input is a choice of layout, some frames, and the memory,
 * which has their stack too. It may end in changes, which are made between two walks. */
#include "fuzz.h"
#include "runtime/node/walker.h"
#include "target/memory/memory.h"

#define BASE 0x100000
#define MEMORY_SIZE 4096
#define FRAME_COUNT 5

struct frame {
    uint16_t pc, fp;
    uint8_t is_in_file, is_frameless;
};

struct change {
    uint16_t offset, value;
};

static uint8_t memory[MEMORY_SIZE];

FUZZ_STAND_IN(pv_memory_read);
FUZZ_STAND_IN(pv_memory_read_pieces);

bool __wrap_pv_memory_read(struct pv_process *process, pv_address address, void *out, size_t size)
{
    (void)process;
    return pv_cursor_read_at(pv_cursor_over(memory, sizeof(memory)), address - BASE, out, size);
}

void __wrap_pv_memory_read_pieces(struct pv_process *process, struct pv_piece *pieces, size_t count)
{
    for (struct pv_piece *piece = pieces; piece < pieces + count; piece++)
        piece->copied = __wrap_pv_memory_read(process, piece->address, piece->out, piece->size)
                            ? piece->size
                            : 0;
}

/* Node 24's, with types of its own, which seeds/node.py has too. Each bit of `choice` brings in
 * what another version does. */
static struct pv_node_layout layout_for(unsigned choice)
{
    struct pv_node_layout layout = {
        .types = {200, 201, 202, 203, 204, 205, 206, 207, 208, 209, 210, 211},
        .closure = {32},
        .function = {8, 24, 40, 56},
        .scope = {choice & 1 ? 3 : 5, choice & 1 ? 32 : 0},
        .bytecode = {24, 64},
        .code = {32, 8, 16, 32, 52, 56, 10, 3, 11},
        .deoptimisation = {3, 6, 7, 8},
        .regexp_frame = 31,
        .position_flag_bits = choice & 2 ? 2 : 0,
        .has_known_translations = true,
    };
    if (choice & 4)
        layout.types.instructions = layout.types.code;
    memset(&layout.bytecode_sizes, 2, sizeof(layout.bytecode_sizes));
    return layout;
}

static void add_names(const struct pv_node_walker *walker, const pv_code_places *places,
                      struct pv_text *told)
{
    PV_EACH (place, places) {
        struct pv_jit_name name;
        if (!place->identity)
            continue;
        FUZZ_CHECK(pv_node_names_describe(&walker->reader.names, place, &name));
        FUZZ_CHECK(*name.function && strlen(name.short_file) <= strlen(name.file));
        FUZZ_CHECK(name.line >= 0 && name.first_line >= 0);
        pv_text_printf(told, "%s %s:%d,", name.function, name.short_file, name.line);
    }
}

static void walk(struct pv_node_walker *walker, const struct frame *frames, int64_t time,
                 struct pv_text *told)
{
    struct pv_stack_copy copy = {BASE, memory, sizeof(memory), .time = time};
    struct pv_stack_reader stack = {.stack = &copy};
    PV_AUTO_ARRAY pv_code_places places = {0};
    pv_node_walker_begin(walker, &copy);
    for (const struct frame *frame = frames; frame < frames + FRAME_COUNT; frame++) {
        struct pv_registers registers = {0};
        pv_registers_set(&registers, PV_REGISTER_PC, BASE + frame->pc);
        pv_registers_set(&registers, PV_REGISTER_FP, BASE + frame->fp);
        pv_registers_set(&registers, PV_REGISTER_SP, BASE);
        pv_address cfa = BASE + frame->fp + (frame->is_frameless & 1 ? 0 : 2 * PV_NODE_WORD);
        places.count = 0;
        pv_node_walker_find_places(walker, &(struct pv_hook_frame){&registers, frame > frames,
                                                                   frame->is_in_file & 1, cfa,
                                                                   &stack, .places = &places});
        add_names(walker, &places, told);
    }
}

bool fuzz_one(struct pv_cursor input)
{
    struct pv_node_walker walker = {.reader.heap.layout = layout_for(fuzz_choose(&input, 8))};
    struct frame frames[FRAME_COUNT];
    if (!PV_CURSOR_GET(&input, &frames))
        return false;
    memset(memory, 0, sizeof(memory));
    pv_cursor_read(&input, memory, PV_MIN(input.left, sizeof(memory)));
    PV_AUTO(pv_text) told = {0};
    walk(&walker, frames, 0, &told);
    for (struct change change; PV_CURSOR_GET(&input, &change);)
        memcpy(&memory[change.offset % (sizeof(memory) - 1)], &change.value, sizeof(change.value));
    walk(&walker, frames, 1, &told);
    pv_node_walker_release(&walker);
    /* Optimised, Maglev, baseline, interpreted, and a regular expression. */
    return pv_after_prefix(pv_text_string(&told), "inner a b.js:2,outer a b.js:4,"
                                                  "inner a b.js:2,outer a b.js:4,"
                                                  "outer a b.js:4,inner a b.js:2,RegExp :0,");
}
