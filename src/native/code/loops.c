#include "native/code/loops.h"

#include "native/code/instruction.h"
#include "native/code/spin.h"
#include "native/module_internal.h"

enum {
    BLOCK_LIMIT = 64,
    INSTRUCTION_BUDGET = 1024,
};

/* A basic block. */
struct block {
    uint64_t start;
    uint64_t exits[2]; /* those that are still to be followed */
    size_t exit_count;
    struct block *before;
    bool is_on_path;
};

/* Depth first, so that a jump to a block on the path closes a loop. */
struct search {
    struct pv_machine_code code;
    struct block blocks[BLOCK_LIMIT];
    size_t count;
    bool has_pause; /* a pause or a run of NOPs was seen */
    struct pv_loops found;
};

static void find_exits(struct search *search, struct block *block)
{
    struct pv_instruction instruction;
    unsigned nops = 0;
    for (uint64_t address = block->start; search->code.budget; search->code.budget--) {
        struct pv_cursor bytes = pv_code_at(&search->code, address, PV_INSTRUCTION_LIMIT);
        if (!pv_instruction_decode(bytes, &instruction))
            return;
        enum pv_spin_kind kind = pv_instruction_spin_kind(bytes);
        nops += kind == PV_SPIN_NOP;
        search->has_pause |= kind == PV_SPIN_PAUSE || nops >= PV_SPIN_NOP_RUN;
        address += instruction.length;
        switch (instruction.effect) {
        case PV_EFFECT_BRANCH:
            block->exits[block->exit_count++] = address;
            __attribute__((fallthrough));
        case PV_EFFECT_JUMP:
            block->exits[block->exit_count++] = address + (uint64_t)(int64_t)instruction.offset;
            return;
        case PV_EFFECT_RETURN:
            search->found.may_return = true;
            return;
        case PV_EFFECT_CALL:
        case PV_EFFECT_GOT_JUMP:
        case PV_EFFECT_COMPUTED_JUMP:
        case PV_EFFECT_TRAP:
            return;
        default:
            break;
        }
    }
}

static struct block *enter(struct search *search, struct block *before, uint64_t start)
{
    struct block *block = &search->blocks[search->count++];
    *block = (struct block){.start = start, .before = before, .is_on_path = true};
    find_exits(search, block);
    return block;
}

static const struct block *find_block(const struct search *search, uint64_t start)
{
    for (size_t i = 0; i < search->count; i++)
        if (search->blocks[i].start == start)
            return &search->blocks[i];
    return NULL;
}

struct pv_loops pv_loops_from(struct pv_module *module, uint64_t address)
{
    struct search search = {.code = {.elf = module->elf, .budget = INSTRUCTION_BUDGET}};
    for (struct block *block = enter(&search, NULL, address); block;) {
        if (block->exit_count == 0) {
            block->is_on_path = false;
            block = block->before;
            continue;
        }
        uint64_t next = block->exits[--block->exit_count];
        const struct block *known = find_block(&search, next);
        if (!known && search.count < BLOCK_LIMIT)
            block = enter(&search, block, next);
        else if (known && known->is_on_path && pv_spin_is_at(module, next))
            search.found.may_spin = true;
        else if (known && known->is_on_path)
            search.found.may_compute = true;
    }
    /* OpenBLAS has a path that only reads the clock and starts over, but it never stays on that. */
    search.found.may_spin &= search.has_pause;
    search.found.may_return |= search.count == BLOCK_LIMIT || search.code.budget == 0;
    return search.found;
}
