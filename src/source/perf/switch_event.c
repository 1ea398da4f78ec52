#include "source/perf/switch_event.h"

#include <sys/mman.h>

#include "source/perf/buffer.h"
#include "source/perf/sample.h"

/* It is the mapping: a page of control data, and one into which the kernel writes backwards, over
 * the oldest records. */
struct pv_switch_event {
    struct perf_event_mmap_page control;
};

struct record {
    struct perf_event_header header;
    uint64_t body[1 + PV_REGISTER_COUNT];
};

struct pv_switch_event *pv_switch_event_open(pid_t tid)
{
    struct perf_event_attr attributes = {
        .config = PERF_COUNT_SW_CONTEXT_SWITCHES, .sample_period = 1, .write_backward = true};
    pv_perf_registers_request(&attributes);
    PV_AUTO_FD int fd = pv_perf_event_open_thread(attributes, tid);
    void *mapping = mmap(NULL, 2 * pv_kernel_page_size(), PROT_READ, MAP_SHARED, fd, 0);
    return mapping == MAP_FAILED ? NULL : mapping;
}

void pv_switch_event_free(struct pv_switch_event *event)
{
    if (event)
        munmap(event, 2 * pv_kernel_page_size());
}

bool pv_switch_event_read(const struct pv_switch_event *event, struct pv_registers *registers)
{
    size_t size = pv_kernel_page_size();
    const uint8_t *data = (const uint8_t *)event + size;
    size_t start = __atomic_load_n(&event->control.data_head, __ATOMIC_ACQUIRE) % size;
    struct record latest;
    size_t first_part = PV_MIN(sizeof(latest), size - start);
    memcpy(&latest, data + start, first_part);
    memcpy((uint8_t *)&latest + first_part, data, sizeof(latest) - first_part);
    struct pv_cursor body = pv_cursor_over(latest.body, sizeof(latest.body));
    return latest.header.type == PERF_RECORD_SAMPLE && pv_perf_registers_parse(&body, registers) &&
           pv_registers_has(registers, PV_REGISTER_PC);
}
