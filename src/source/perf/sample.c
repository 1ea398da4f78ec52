#include "source/perf/sample.h"

#include <time.h>

#if defined(__aarch64__)
#include "source/perf/registers_aarch64.h"
#else
#include "source/perf/registers_x86_64.h"
#endif

enum {
    STACK_SIZE = 32 << 10, /* a whole record must be under 64 KB */
};

void pv_perf_registers_request(struct perf_event_attr *attributes)
{
    attributes->sample_type |= PERF_SAMPLE_REGS_USER;
    for (size_t i = 0; i < PV_COUNT(pv_perf_registers); i++)
        attributes->sample_regs_user |= UINT64_C(1) << pv_perf_registers[i].bit;
}

void pv_perf_sample_request(struct perf_event_attr *attributes, bool with_kernel_frames)
{
    pv_perf_registers_request(attributes);
    attributes->sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                               PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER;
    attributes->sample_stack_user = STACK_SIZE;
    attributes->exclude_callchain_user = true;
    attributes->exclude_callchain_kernel = !with_kernel_frames;
    attributes->use_clockid = true;
    attributes->clockid = CLOCK_MONOTONIC;
}

bool pv_perf_registers_parse(struct pv_cursor *body, struct pv_registers *registers)
{
    uint64_t abi, values[PV_COUNT(pv_perf_registers)];
    if (!PV_CURSOR_GET(body, &abi) ||
        (abi != PERF_SAMPLE_REGS_ABI_NONE && !PV_CURSOR_GET(body, &values)))
        return false;
    *registers = (struct pv_registers){0};
    for (size_t i = 0; abi == PERF_SAMPLE_REGS_ABI_64 && i < PV_COUNT(values); i++)
        pv_registers_set(registers, pv_perf_registers[i].number, values[i]);
    return true;
}

/* Records are aligned to eight bytes. The chain starts with a mark that says whose it is. */
static bool parse_kernel_frames(struct pv_cursor *body, struct pv_perf_sample *sample)
{
    uint64_t count;
    if (!PV_CURSOR_GET(body, &count) || count > body->left / sizeof(uint64_t))
        return false;
    sample->kernel = (const uint64_t *)body->next + (count > 0);
    sample->kernel_depth = count - (count > 0);
    return pv_cursor_skip(body, count * sizeof(uint64_t));
}

bool pv_perf_sample_parse(struct pv_cursor body, struct pv_perf_sample *sample)
{
    *sample = (struct pv_perf_sample){0};
    uint64_t ip, room, filled;
    if (!PV_CURSOR_GET(&body, &ip) || !PV_CURSOR_GET(&body, &sample->pid) ||
        !PV_CURSOR_GET(&body, &sample->tid) || !PV_CURSOR_GET(&body, &sample->time) ||
        !parse_kernel_frames(&body, sample) || !pv_perf_registers_parse(&body, &sample->registers))
        return false;
    sample->is_in_kernel = ip != sample->registers.values[PV_REGISTER_PC];
    if (PV_CURSOR_GET(&body, &room) && PV_CURSOR_GET_AT(body, room, &filled) && filled <= room)
        sample->stack = (struct pv_stack_copy){.start = sample->registers.values[PV_REGISTER_SP],
                                               .bytes = body.next,
                                               .size = filled,
                                               .time = sample->time};
    return true;
}
