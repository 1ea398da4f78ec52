#include "source/bpf/interrupters.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/mman.h>

#include "source/perf/buffer.h"
#include "target/address.h"

/* The header, and the least room for records. */
static size_t buffer_size(void)
{
    return 2 * pv_kernel_page_size();
}

/* Nobody reads the buffer. As its mapping is read-only, the kernel writes over old records. */
static bool open_one(struct pv_interrupters *interrupters, int map_fd, int cpu)
{
    struct perf_event_attr attributes = {
        .config = PERF_COUNT_SW_BPF_OUTPUT,
        .sample_type = PERF_SAMPLE_RAW,
        .sample_period = 1,
        .wakeup_events = 1,
    };
    PV_AUTO_FD int fd = pv_perf_event_open(attributes, cpu);
    if (fd < 0)
        return errno == ENODEV;
    void *buffer = mmap(NULL, buffer_size(), PROT_READ, MAP_SHARED, fd, 0);
    if (buffer == MAP_FAILED)
        return false;
    PV_PUSH(&interrupters->buffers, buffer);
    return bpf_map_update_elem(map_fd, &cpu, &fd, BPF_ANY) == 0;
}

bool pv_interrupters_open(struct pv_interrupters *interrupters, int map_fd)
{
    for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++)
        if (!open_one(interrupters, map_fd, cpu))
            return false;
    return true;
}

void pv_interrupters_release(struct pv_interrupters *interrupters)
{
    PV_EACH (buffer, &interrupters->buffers)
        munmap(*buffer, buffer_size());
    PV_ARRAY_RELEASE(&interrupters->buffers);
}
