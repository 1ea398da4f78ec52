#include "native/dwarf/cfi.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "native/code/code.h"
#include "native/elf/synthetic_elf.h"

/* A branch counts from its own end: its code and a two-byte distance. */
#define BRANCH_SIZE 3

/* The head of a PLT pushes two words, of which the upper is the return address. */
#define PLT_PUSHES 16

static uint64_t branch_target(const Dwarf_Op *ops, size_t count, const Dwarf_Op *branch)
{
    uint64_t offset = branch->offset + BRANCH_SIZE + (uint64_t)(int16_t)branch->number;
    size_t target = 0;
    while (target < count && ops[target].offset != offset)
        target++;
    return target;
}

/* Normalises each family of operations to one opcode. */
static struct pv_dwarf_op translate(const Dwarf_Op *ops, size_t count, const Dwarf_Op *op)
{
    uint32_t code = op->atom;
    if (code >= DW_OP_lit0 && code <= DW_OP_lit31)
        return (struct pv_dwarf_op){DW_OP_constu, 0, code - DW_OP_lit0};
    if (code >= DW_OP_const1u && code <= DW_OP_consts)
        return (struct pv_dwarf_op){DW_OP_constu, 0, op->number};
    if (code >= DW_OP_breg0 && code <= DW_OP_breg31)
        return (struct pv_dwarf_op){DW_OP_bregx, code - DW_OP_breg0, op->number};
    if (code == DW_OP_bregx || code == DW_OP_regx)
        return (struct pv_dwarf_op){DW_OP_bregx, (uint32_t)op->number, op->number2};
    if (code == DW_OP_skip || code == DW_OP_bra)
        return (struct pv_dwarf_op){code, 0, branch_target(ops, count, op)};
    return (struct pv_dwarf_op){code, 0, op->number};
}

/* Whether the operations only add a constant to a register or to the CFA. */
static bool as_sum(const struct pv_dwarf_op *operations, size_t count, struct pv_loc *loc)
{
    const struct pv_dwarf_op *last = &operations[count - 1];
    bool from_cfa = operations[0].code == DW_OP_call_frame_cfa;
    if (count > (from_cfa ? 2U : 1U) || (int64_t)last->operand != (int32_t)last->operand)
        return false;
    loc->offset = (int32_t)last->operand;
    loc->base = last->code == DW_OP_bregx ? (uint8_t)last->base : PV_BASE_CFA;
    if (last->code == DW_OP_bregx)
        return last->base < PV_REGISTER_COUNT;
    return from_cfa && (count == 1 || last->code == DW_OP_plus_uconst);
}

static struct pv_loc loc_of(struct pv_rule *rule, const Dwarf_Op *ops, size_t count, bool is_value)
{
    if (count == 0 || count > PV_RULE_OPERATION_LIMIT - rule->operation_count)
        return (struct pv_loc){.kind = PV_LOC_UNKNOWN};
    struct pv_dwarf_op *operations = rule->operations + rule->operation_count;
    for (size_t i = 0; i < count; i++)
        operations[i] = translate(ops, count, &ops[i]);
    struct pv_loc loc = {.kind = is_value ? PV_LOC_OFFSET : PV_LOC_DEREF};
    if (as_sum(operations, count, &loc))
        return loc;
    loc = (struct pv_loc){.kind = is_value ? PV_LOC_EXPRESSION : PV_LOC_DEREF_EXPRESSION,
                          .length = (uint8_t)count,
                          .offset = (int32_t)rule->operation_count};
    rule->operation_count += (uint32_t)count;
    return loc;
}

static bool add_register(struct pv_rule *rule, Dwarf_Frame *frame, int column, unsigned target)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    if (dwarf_frame_register(frame, column, room, &ops, &count) != 0)
        return false;
    /* libdw reports rbx as undefined where CFI does not mention it. So "undefined" is trusted only
     * for the return address, where it marks the root. */
    if (count == 0) {
        rule->is_root |= target == PV_REGISTER_PC && ops;
        if (target == PV_REGISTER_PC && !ops && column == PV_REGISTER_LINK)
            pv_rule_add(rule, target, pv_loc_offset(PV_REGISTER_LINK, 0));
        return true;
    }
    bool ends_as_value = ops[count - 1].atom == DW_OP_stack_value;
    bool is_value = ends_as_value || ops[0].atom == DW_OP_regx;
    pv_rule_add(rule, target, loc_of(rule, ops, count - ends_as_value, is_value));
    return true;
}

static bool decode(Dwarf_CFI *cfi, uint64_t address, struct pv_rule *rule)
{
    PV_AUTO_FREE Dwarf_Frame *frame = NULL;
    Dwarf_Op *ops;
    size_t count;
    if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame) != 0 ||
        dwarf_frame_cfa(frame, &ops, &count) != 0)
        return false;
    rule->cfa = loc_of(rule, ops, count, true);
    int return_column = dwarf_frame_info(frame, NULL, NULL, &rule->is_signal_return);
    for (int number = 0; number < PV_REGISTER_COUNT; number++) {
        /* What was saved of the link register is the caller's pc, and not where that returns to. */
        if (number == PV_REGISTER_LINK && return_column == number)
            continue;
        if (!add_register(rule, frame, number == PV_REGISTER_PC ? return_column : number,
                          (unsigned)number))
            return false;
    }
    return true;
}

/* PLT_PUSHES if the CFI puts the return address above the CFA, as no real call does; else 0. */
static int32_t excess_of(const struct pv_rule *rule)
{
    for (const struct pv_loc *loc = rule->locs; loc < rule->locs + rule->loc_count; loc++)
        if (loc->target == PV_REGISTER_PC && loc->kind == PV_LOC_DEREF && loc->base == PV_BASE_CFA)
            return loc->offset == PLT_PUSHES - (int32_t)sizeof(uint64_t) ? PLT_PUSHES : 0;
    return 0;
}

/* On aarch64, the CFI of glibc's lazy binder leaves out what the PLT has pushed, and says nothing
 * at all of its first instruction. Its caller would be shown twice. */
static bool decode_corrected(Dwarf_CFI *cfi, const struct pv_fde *fde, uint64_t address,
                             struct pv_rule *rule)
{
    if (!decode(cfi, address, rule))
        return false;
    if (PV_CALL_PUSHES > 0 || rule->is_signal_return || rule->cfa.kind != PV_LOC_OFFSET)
        return true;
    struct pv_rule next = {0};
    if (address == fde->start && decode(cfi, address + PV_INSTRUCTION_ALIGNMENT, &next) &&
        excess_of(&next) && pv_loc_equals(next.cfa, rule->cfa))
        *rule = next;
    int32_t excess = excess_of(rule);
    rule->cfa.offset = (int32_t)((uint32_t)rule->cfa.offset + (uint32_t)excess);
    for (struct pv_loc *loc = rule->locs; loc < rule->locs + rule->loc_count; loc++)
        if (loc->kind == PV_LOC_DEREF && loc->base == PV_BASE_CFA)
            loc->offset = (int32_t)((uint32_t)loc->offset - (uint32_t)excess);
    return true;
}

bool pv_cfi_rule(const struct pv_fde *fde, uint64_t address, struct pv_rule *rule)
{
    struct pv_synthetic_elf_section section = {
        .name = fde->is_debug_frame ? ".debug_frame" : ".eh_frame",
        .address = fde->section_address,
        .size = fde->section.count,
    };
    PV_AUTO(pv_synthetic_elf) synthetic = {0};
    pv_synthetic_elf_lay_out(&synthetic, PV_ELF_MACHINE, &section, 1);
    memcpy(section.bytes, fde->section.items, section.size);
    Elf *elf = pv_synthetic_elf_open(&synthetic);
    if (!elf)
        return false;
    bool decoded;
    if (fde->is_debug_frame) {
        Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
        decoded = decode_corrected(dwarf_getcfi(dwarf), fde, address, rule);
        dwarf_end(dwarf);
    } else {
        Dwarf_CFI *cfi = dwarf_getcfi_elf(elf);
        decoded = decode_corrected(cfi, fde, address, rule);
        dwarf_cfi_end(cfi);
    }
    return decoded;
}
