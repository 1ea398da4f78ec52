#include "source/perf/sample.h"

#if defined(__aarch64__)
#include "source/perf/registers_aarch64.h"
#else
#include "source/perf/registers_x86_64.h"
#endif

enum {
    STACK_SIZE = 32 << 10, /* a whole record must be under 64 KB */
};

void pv_perf_user_state_request(struct perf_event_attr *attributes, bool with_stack)
{
    attributes->sample_type |= PERF_SAMPLE_REGS_USER | (with_stack ? PERF_SAMPLE_STACK_USER : 0);
    attributes->sample_stack_user = with_stack ? STACK_SIZE : 0;
    for (size_t i = 0; i < PV_COUNT(pv_perf_registers); i++)
        attributes->sample_regs_user |= UINT64_C(1) << pv_perf_registers[i].bit;
}

static bool parse_registers(struct pv_cursor *rest, struct pv_registers *registers)
{
    uint64_t abi, values[PV_COUNT(pv_perf_registers)];
    if (!PV_CURSOR_GET(rest, &abi) ||
        (abi != PERF_SAMPLE_REGS_ABI_NONE && !PV_CURSOR_GET(rest, &values)))
        return false;
    for (size_t i = 0; abi == PERF_SAMPLE_REGS_ABI_64 && i < PV_COUNT(values); i++)
        pv_registers_set(registers, pv_perf_registers[i].number, values[i]);
    return true;
}

bool pv_perf_user_state_parse(struct pv_cursor rest, struct pv_perf_user_state *state)
{
    *state = (struct pv_perf_user_state){0};
    if (!parse_registers(&rest, &state->registers))
        return false;
    uint64_t room, filled;
    if (PV_CURSOR_GET(&rest, &room) && PV_CURSOR_GET_AT(rest, room, &filled) && filled <= room)
        state->stack = (struct pv_stack_copy){
            .start = state->registers.values[PV_REGISTER_SP], .bytes = rest.next, .size = filled};
    return true;
}
