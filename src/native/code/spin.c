#include "native/code/spin.h"

#include <string.h>

#include "native/code/code.h"
#include "native/code/instruction.h"
#include "native/module_internal.h"
#include "native/symbolize/plt.h"

enum {
    STEP_LIMIT = 64,     /* OpenBLAS's loop has 15 instructions, and its exits take the rest */
    ANSWER_LIMIT = 24000 /* fills a table of 512 KB, which then starts afresh */
};

enum answer {
    UNASKED,
    WORKS,
    SPINS,
};

/* The end of a path from the first address, and what was seen along it. */
struct step {
    uint64_t address;
    uint64_t callee; /* of its last call */
    unsigned calls, nops;
    bool idles;
};

struct search {
    struct step steps[STEP_LIMIT];
    size_t count;
    bool has_loop;
    struct step loop;
};

static void go_to(struct search *search, struct step step, uint64_t address)
{
    step.address = address;
    if (address == search->steps[0].address && !search->has_loop) {
        search->has_loop = true;
        search->loop = step;
    }
    for (size_t i = 0; i < search->count; i++)
        if (search->steps[i].address == address)
            return;
    if (search->count < STEP_LIMIT)
        search->steps[search->count++] = step;
}

static void take_step(struct search *search, struct pv_machine_code *code, struct step step)
{
    struct pv_cursor bytes = pv_code_at(code, step.address, PV_INSTRUCTION_LIMIT);
    struct pv_instruction instruction;
    enum pv_spin_kind kind = pv_instruction_spin_kind(bytes);
    if (kind == PV_SPIN_VECTOR || !pv_instruction_decode(bytes, &instruction))
        return;
    uint64_t next = step.address + instruction.length;
    uint64_t target = next + (uint64_t)(int64_t)instruction.offset;
    step.idles |= kind == PV_SPIN_PAUSE || kind == PV_SPIN_CLOCK;
    step.nops += kind == PV_SPIN_NOP;
    switch (instruction.effect) {
    case PV_EFFECT_RETURN:
    case PV_EFFECT_GOT_JUMP:
    case PV_EFFECT_COMPUTED_JUMP:
    case PV_EFFECT_TRAP:
        return;
    case PV_EFFECT_JUMP:
        next = target;
        break;
    case PV_EFFECT_BRANCH:
        go_to(search, step, target);
        break;
    case PV_EFFECT_CALL:
        step.calls++;
        step.callee = target;
        break;
    default:
        break;
    }
    go_to(search, step, next);
}

/* Only the shortest loop counts: a longer one may be the thread's round of waiting and working. */
static bool is_in_idle_loop(struct pv_machine_code *code, uint64_t address)
{
    struct search search = {.steps[0].address = address, .count = 1};
    for (size_t i = 0; i < search.count && !search.has_loop; i++)
        take_step(&search, code, search.steps[i]);
    if (!search.has_loop || search.loop.calls > 1)
        return false;
    if (search.loop.calls == 0)
        return search.loop.idles || search.loop.nops >= PV_SPIN_NOP_RUN;
    PV_AUTO_FREE char *callee = pv_plt_target(code->elf, search.loop.callee);
    return callee && strcmp(callee, "sched_yield") == 0;
}

bool pv_spin_is_at(struct pv_module *module, uint64_t address)
{
    if (module->spins.count >= ANSWER_LIMIT)
        pv_map_clear(&module->spins);
    uint64_t *answer = pv_map_slot(&module->spins, address);
    if (*answer == UNASKED) {
        struct pv_machine_code code = {.elf = module->elf};
        *answer = pv_code_is_in_sched_yield(&code, address) || is_in_idle_loop(&code, address)
                      ? SPINS
                      : WORKS;
    }
    return *answer == SPINS;
}
