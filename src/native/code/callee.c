#include "native/code/callee.h"

#include "base/hash.h"
#include "native/address_space_internal.h"
#include "native/code/instruction.h"
#include "target/memory/memory.h"

enum {
    ANSWER_LIMIT = 24000,     /* fills a table of 512 KB, which then starts afresh */
    INSTRUCTION_BUDGET = 2048 /* for one answer */
};

/* The work on one answer. */
struct query {
    struct pv_address_space *space;
    struct pv_machine_code code;
    bool lacks_region; /* the mappings may be stale, so the answer is not cached */
};

static const struct pv_region *region_at(struct query *query, pv_address address)
{
    const struct pv_region *region = pv_address_space_region(query->space, address);
    query->lacks_region |= !region;
    return region;
}

/* The slot of an answer, which holds 0 or else 1 + the answer. */
static uint64_t *answer_for(struct pv_callees *callees, const struct pv_address_space *space,
                            uint64_t question)
{
    if (callees->answers.count >= ANSWER_LIMIT)
        pv_map_clear(&callees->answers);
    const struct pv_process *process = pv_address_space_process(space);
    uint64_t image = pv_hash_bytes(process->at_random, PV_AT_RANDOM_SIZE, (uint64_t)process->pid);
    return pv_map_slot(
        &callees->answers,
        pv_hash_pair(pv_hash_pair(image, pv_address_space_changes(space)), question));
}

/* The pointer that the instruction at `user` loads from `slot`. 0 unless the slot is in the GOT, as
 * any other pointer may change. */
static pv_address read_got(struct query *query, pv_address user, pv_address slot)
{
    static const char *const names[] = {".got", ".got.plt"};
    const struct pv_region *region = region_at(query, user);
    for (size_t i = 0; region && region->module && i < PV_COUNT(names); i++) {
        const Elf64_Shdr *table = pv_elf_section(region->module->elf, names[i]);
        if (table && slot - region->bias - table->sh_addr < table->sh_size)
            return pv_memory_pointer(query->code.process, slot);
    }
    return 0;
}

static bool decode_at(struct query *query, pv_address address, struct pv_instruction *instruction)
{
    return pv_instruction_decode(pv_code_at(&query->code, address, PV_INSTRUCTION_LIMIT),
                                 instruction);
}

static pv_address target_of(pv_address address, const struct pv_instruction *instruction)
{
    return address + instruction->length + (uint64_t)(int64_t)instruction->offset;
}

/* A stub may start with a landing pad for indirect branches. */
static pv_address skip_stub(struct query *query, pv_address function)
{
    struct pv_instruction first, second;
    if (!decode_at(query, function, &first))
        return 0;
    if (first.effect == PV_EFFECT_GOT_JUMP)
        return read_got(query, function, target_of(function, &first));
    pv_address next = function + first.length;
    if (first.effect == PV_EFFECT_NONE && decode_at(query, next, &second) &&
        second.effect == PV_EFFECT_GOT_JUMP)
        return read_got(query, next, target_of(next, &second));
    return function;
}

static pv_address find_callee(struct query *query, pv_address return_address)
{
    static const char through_slot[] = "\xff\x15"; /* x86-64's call *slot(%rip), of -fno-plt */
    int32_t offset;
    size_t size = strlen(through_slot) + sizeof(offset);
    struct pv_cursor bytes = pv_code_at(&query->code, return_address - size, size);
    if (pv_cursor_literal(&bytes, through_slot) && PV_CURSOR_GET(&bytes, &offset))
        return read_got(query, return_address, return_address + (uint64_t)(int64_t)offset);

    pv_address address = return_address - PV_DIRECT_CALL_SIZE;
    struct pv_instruction call;
    if (!decode_at(query, address, &call) || call.effect != PV_EFFECT_CALL ||
        call.length != PV_DIRECT_CALL_SIZE || !call.offset)
        return 0;
    /* Other bytes may read as a direct call, but hardly as one that stays in the file's code. */
    const struct pv_region *region = region_at(query, address);
    pv_address target = target_of(address, &call);
    const Elf64_Phdr *segment = region && region->module
                                    ? pv_elf_segment_at(region->module->elf, target - region->bias)
                                    : NULL;
    return segment && (segment->p_flags & PF_X) ? skip_stub(query, target) : 0;
}

pv_address pv_callee_of(struct pv_callees *callees, struct pv_address_space *space,
                        pv_address return_address)
{
    uint64_t *answer = answer_for(callees, space, return_address);
    if (*answer)
        return *answer - 1;
    struct query query = {space, .code.process = pv_address_space_process(space)};
    pv_address callee = find_callee(&query, return_address);
    *answer = query.lacks_region ? 0 : 1 + callee;
    return callee;
}

static void go_to(struct pv_callees *callees, pv_address address)
{
    if ((*pv_map_slot(&callees->visited, address))++ == 0)
        PV_PUSH(&callees->pending, address);
}

/* Queues what can follow the instruction. False if that may be anything. */
static bool follow(struct pv_callees *callees, struct query *query, pv_address address)
{
    struct pv_instruction instruction;
    if (!decode_at(query, address, &instruction) || instruction.effect == PV_EFFECT_COMPUTED_JUMP)
        return false;
    enum pv_effect effect = instruction.effect;
    pv_address target = target_of(address, &instruction);
    if (effect == PV_EFFECT_GOT_JUMP)
        target = read_got(query, address, target);
    bool always_jumps = effect == PV_EFFECT_JUMP || effect == PV_EFFECT_GOT_JUMP;
    if (always_jumps || effect == PV_EFFECT_BRANCH)
        go_to(callees, target);
    if (!always_jumps && effect != PV_EFFECT_RETURN && effect != PV_EFFECT_TRAP)
        go_to(callees, address + instruction.length);
    return target != 0;
}

static bool search(struct pv_callees *callees, struct query *query, pv_address function,
                   pv_address address)
{
    pv_map_clear(&callees->visited);
    callees->pending.count = 0;
    go_to(callees, function);
    while (callees->pending.count) {
        pv_address next = callees->pending.items[--callees->pending.count];
        if (next == address || callees->visited.count > INSTRUCTION_BUDGET ||
            !follow(callees, query, next))
            return true;
    }
    return false;
}

bool pv_callee_may_reach(struct pv_callees *callees, struct pv_address_space *space,
                         pv_address function, pv_address address)
{
    uint64_t *answer = answer_for(callees, space, pv_hash_pair(function, address));
    if (*answer)
        return *answer - 1;
    struct query query = {space, .code.process = pv_address_space_process(space)};
    bool may_reach = search(callees, &query, function, address);
    *answer = query.lacks_region ? 0 : 1 + may_reach;
    return may_reach;
}

void pv_callees_release(struct pv_callees *callees)
{
    pv_map_release(&callees->answers);
    pv_map_release(&callees->visited);
    PV_ARRAY_RELEASE(&callees->pending);
}
