#include "engine/bpf/loads.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/hash.h"
#include "host/bpf_refusal.h"

enum {
    BUFFER_SIZE = 64 << 10, /* some hundreds of loads */
    MAPPING_SIZE = BUFFER_SIZE + PV_PAGE_SIZE,
    RECORD_LIMIT = PATH_MAX + 64,
};

/* A library's header is mapped before its code, so for an instant one that is coming back looks as
 * if it had never left. Loads this long before a sample are therefore held against it too. */
#define LOOK_BACK (100 * PV_MILLISECOND)

/* The start of a PERF_RECORD_MMAP. The file's name follows, and then the time. */
struct mapping_record {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t address, size, offset;
};

static struct pv_error *open_buffer(struct pv_loads *loads, int cpu)
{
    struct perf_event_attr attributes = {
        .size = sizeof(attributes),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .mmap = true,
        .sample_id_all = true,
        .sample_type = PERF_SAMPLE_TIME,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
    };
    /* The mapping keeps the event open. */
    PV_AUTO_FD int fd =
        (int)syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return errno == ENODEV ? NULL : pv_bpf_explain(PV_BPF_STEP_PERF_EVENT, errno);
    void *buffer = mmap(NULL, MAPPING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (buffer == MAP_FAILED)
        return pv_error_remedy(pv_error_errno(errno, "cannot map a perf event's buffer"),
                               "raise kernel.perf_event_mlock_kb, or 'ulimit -l'");
    PV_PUSH(&loads->buffers, buffer);
    return NULL;
}

struct pv_error *pv_loads_open(struct pv_loads *loads)
{
    int cpu_count = libbpf_num_possible_cpus();
    for (int cpu = 0; cpu < cpu_count; cpu++)
        PV_TRY(open_buffer(loads, cpu));
    return NULL;
}

static uint64_t hash_name(const char *path)
{
    const char *name = pv_base_name(path);
    return pv_hash_bytes(name, strcspn(name, " "), 0); /* up to " (deleted)" */
}

static void take_record(struct pv_loads *loads, const struct pv_watches *watches,
                        struct pv_cursor bytes)
{
    struct mapping_record record;
    int64_t time;
    if (!PV_CURSOR_GET(&bytes, &record) || record.header.type != PERF_RECORD_MMAP ||
        !pv_map_find(&watches->by_pid, record.pid) ||
        !PV_CURSOR_GET_AT(bytes, bytes.left - sizeof(time), &time) ||
        !memchr(bytes.next, 0, bytes.left))
        return;
    struct pv_load *load = &loads->recent[loads->count++ % PV_RECENT_LOADS];
    loads->deaf_until = PV_MAX(loads->deaf_until, load->time);
    *load = (struct pv_load){(pid_t)record.pid, time, record.address, record.address + record.size,
                             hash_name((const char *)bytes.next)};
    loads->newest = PV_MAX(loads->newest, time);
}

static void copy_out(const struct perf_event_mmap_page *buffer, uint64_t position, void *out,
                     size_t size)
{
    const uint8_t *data = (const uint8_t *)buffer + PV_PAGE_SIZE;
    size_t start = position % BUFFER_SIZE, first = PV_MIN(size, BUFFER_SIZE - start);
    memcpy(out, data + start, first);
    memcpy((uint8_t *)out + first, data, size - first);
}

static void read_buffer(struct pv_loads *loads, const struct pv_watches *watches,
                        struct perf_event_mmap_page *buffer)
{
    uint64_t head = __atomic_load_n(&buffer->data_head, __ATOMIC_ACQUIRE);
    uint64_t tail = buffer->data_tail;
    bool may_have_overflowed = head - tail > BUFFER_SIZE - RECORD_LIMIT;
    for (struct perf_event_header header; tail < head;
         tail += PV_MAX(header.size, sizeof(header))) {
        uint8_t record[RECORD_LIMIT];
        copy_out(buffer, tail, &header, sizeof(header));
        size_t size = PV_MIN(header.size, sizeof(record));
        copy_out(buffer, tail, record, size);
        take_record(loads, watches, pv_cursor_over(record, size));
    }
    __atomic_store_n(&buffer->data_tail, head, __ATOMIC_RELEASE);
    if (may_have_overflowed)
        loads->deaf_until = pv_clock_now();
}

void pv_loads_listen(struct pv_loads *loads, const struct pv_watches *watches)
{
    PV_EACH (buffer, &loads->buffers)
        read_buffer(loads, watches, *buffer);
}

static bool is_in_doubt(const struct pv_loads *loads, pid_t pid, int64_t time,
                        const struct pv_native_frame *frame)
{
    const struct pv_load *last = NULL;
    for (size_t i = 0; i < PV_MIN(loads->count, (size_t)PV_RECENT_LOADS); i++) {
        const struct pv_load *load = &loads->recent[i];
        if (load->pid == pid && frame->pc >= load->start && frame->pc < load->end &&
            (!last || load->time > last->time))
            last = load;
    }
    if (!last || last->time < time - LOOK_BACK || !frame->module)
        return false;
    return last->time > time || last->name != hash_name(pv_module_path(frame->module));
}

void pv_loads_check(const struct pv_loads *loads, pid_t pid, int64_t time,
                    struct pv_unwound *unwound)
{
    if (loads->newest < time - LOOK_BACK && loads->deaf_until < time)
        return;
    size_t sure = 0;
    while (sure < unwound->frames.count && loads->deaf_until < time &&
           !is_in_doubt(loads, pid, time, &unwound->frames.items[sure]))
        sure++;
    if (sure < unwound->frames.count)
        unwound->end = PV_UNWIND_FAILED;
    unwound->frames.count = sure;
}

void pv_loads_release(struct pv_loads *loads)
{
    PV_EACH (buffer, &loads->buffers)
        munmap(*buffer, MAPPING_SIZE);
    PV_ARRAY_RELEASE(&loads->buffers);
}
