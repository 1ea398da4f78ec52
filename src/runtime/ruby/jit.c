#include "runtime/ruby/jit.h"

#include "native/code/code.h"
#include "native/unwind/stack_reader.h"

enum {
    SEARCH_LIMIT = 8, /* one is enough, as all its memory is reserved at once */
    /* Three saved registers, a frame record, and what is pushed around a call. */
    FRAME_WORD_LIMIT = 32,
};

static bool holds(struct pv_segment segment, pv_address address)
{
    return address >= segment.start && address < segment.end;
}

static bool are_joined(const struct pv_mapping *low)
{
    return low->end == low[1].start && !low->inode && !low[1].inode;
}

void pv_ruby_jit_notice(struct pv_ruby_jit *jit, pv_address address)
{
    if (!address || pv_runtime_holds_pc(jit->runtime, address) || jit->searches == SEARCH_LIMIT)
        return;
    jit->searches++;
    PV_AUTO(pv_mappings) mappings = {0};
    PV_AUTO_PTR(pv_error) error = pv_mappings_read(&mappings, jit->process);
    const struct pv_mapping *first = error ? NULL : pv_mappings_find(&mappings, address);
    if (!first || first->inode)
        return;
    const struct pv_mapping *last = first;
    while (first > mappings.list.items && are_joined(first - 1))
        first--;
    while (last + 1 < mappings.list.items + mappings.list.count && are_joined(last))
        last++;
    jit->runtime->generated = (struct pv_segment){first->start, last->end};
}

static void begin(void *context, const struct pv_stack_copy *stack)
{
    (void)context, (void)stack;
}

static bool owns(void *context, pv_address pc)
{
    const struct pv_ruby_jit *jit = context;
    return holds(jit->runtime->generated, pc);
}

static bool is_entrance(struct pv_ruby_jit *jit, pv_address address)
{
    if (!holds(jit->runtime->extent, address))
        return false;
    struct pv_machine_code code = {.process = jit->process};
    if (address != jit->entrance && !pv_code_follows_call(&code, address))
        return false;
    jit->entrance = address;
    return true;
}

/* All of the frame has been pushed, so the first return address in it is no stale one. The code
 * leaves the frame pointer alone, unless it has pushed a frame record. */
static enum pv_step_result step_out(void *context, struct pv_hook_step *step)
{
    const struct pv_registers *registers = step->registers;
    pv_address slot = registers->values[PV_REGISTER_SP];
    for (uint64_t i = 0, word, before = 0; i < FRAME_WORD_LIMIT;
         i++, before = word, slot += sizeof(word)) {
        if (!pv_stack_reader_word(step->stack, slot, &word))
            return PV_STEP_UNREADABLE;
        if (!is_entrance(context, pv_code_without_signature(word)))
            continue;
        pv_registers_set(&step->caller, PV_REGISTER_PC, pv_code_without_signature(word));
        pv_registers_set(&step->caller, PV_REGISTER_SP, slot + sizeof(word));
        pv_address fp = registers->values[PV_REGISTER_FP];
        if (pv_registers_has(registers, PV_REGISTER_FP))
            pv_registers_set(&step->caller, PV_REGISTER_FP,
                             fp == slot - sizeof(word) ? before : fp);
        return PV_STEP_DONE;
    }
    return PV_STEP_INVALID;
}

void pv_ruby_jit_init(struct pv_ruby_jit *jit, struct pv_runtime *runtime,
                      struct pv_process *process)
{
    *jit = (struct pv_ruby_jit){runtime, .process = process};
    runtime->hook =
        (struct pv_unwind_hook){.begin = begin, .owns = owns, .step = step_out, .context = jit};
}
