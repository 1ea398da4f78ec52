#include "source/perf/mmap_events.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <limits.h>

#include "base/clock.h"
#include "base/hash.h"
#include "host/bpf_refusal.h"
#include "target/memory/memory.h"

enum {
    BUFFER_SIZE = 64 << 10, /* some hundreds of loads */
    RECORD_LIMIT = PATH_MAX + 64,
};

/* A library's header is mapped before its code, so for an instant one that is coming back looks as
 * if it had never left. Loads this long before a sample are therefore held against it too. */
#define LOOK_BACK (100 * PV_MILLISECOND)

/* Longer than a space trusts a library that it cannot tell by its bytes. */
#define SETTLING_TIME (2 * PV_SECOND)

/* The start of a PERF_RECORD_MMAP's body. The file's name follows, and then the time. */
struct mapping_record {
    uint32_t pid, tid;
    uint64_t address, size, offset;
};

static struct pv_error *open_buffer(struct pv_mmap_events *mmaps, int cpu, int epoll)
{
    struct perf_event_attr attributes = {
        .config = PERF_COUNT_SW_DUMMY,
        .mmap = true,
        .sample_id_all = true,
        .sample_type = PERF_SAMPLE_TIME,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
    };
    PV_AUTO_FD int fd = pv_perf_event_open(attributes, cpu);
    if (fd < 0)
        return errno == ENODEV ? NULL : pv_bpf_explain(PV_BPF_STEP_PERF_EVENT, errno);
    struct pv_perf_buffer buffer;
    if (!pv_perf_buffer_map(&buffer, fd, BUFFER_SIZE, epoll))
        return pv_error_remedy(pv_error_errno(errno, "cannot map a perf event's buffer"),
                               "raise kernel.perf_event_mlock_kb, or 'ulimit -l'");
    PV_PUSH(&mmaps->buffers, buffer);
    return NULL;
}

struct pv_error *pv_mmap_events_open(struct pv_mmap_events *mmaps, const struct pv_map *pids,
                                     int epoll)
{
    mmaps->pids = pids;
    int cpu_count = libbpf_num_possible_cpus();
    for (int cpu = 0; cpu < cpu_count; cpu++)
        PV_TRY(open_buffer(mmaps, cpu, epoll));
    return NULL;
}

static uint64_t hash_name(const char *path)
{
    const char *name = pv_base_name(path);
    return pv_hash_bytes(name, strcspn(name, " "), 0); /* up to " (deleted)" */
}

static void take_record(void *context, uint32_t type, struct pv_cursor bytes)
{
    struct pv_mmap_events *mmaps = context;
    struct mapping_record record;
    int64_t time;
    if (type != PERF_RECORD_MMAP || !PV_CURSOR_GET(&bytes, &record) ||
        !pv_map_find(mmaps->pids, record.pid) ||
        !PV_CURSOR_GET_AT(bytes, bytes.left - sizeof(time), &time) ||
        !memchr(bytes.next, 0, bytes.left))
        return;
    struct pv_mmap_event *load = &mmaps->recent[mmaps->count++ % PV_RECENT_MMAP_EVENTS];
    mmaps->missed_until = PV_MAX(mmaps->missed_until, load->time);
    *load =
        (struct pv_mmap_event){(pid_t)record.pid, time, record.address,
                               record.address + record.size, hash_name((const char *)bytes.next)};
    mmaps->newest = PV_MAX(mmaps->newest, time);
    if (mmaps->keeps_last_times) {
        uint64_t *last = pv_map_slot(&mmaps->last_times, record.pid);
        *last = PV_MAX(*last, (uint64_t)time);
    }
}

void pv_mmap_events_listen(struct pv_mmap_events *mmaps)
{
    PV_EACH (buffer, &mmaps->buffers)
        if (pv_perf_buffer_read(buffer, take_record, mmaps) < RECORD_LIMIT)
            mmaps->missed_until = mmaps->overflowed_at = pv_clock_now();
}

bool pv_mmap_events_is_settled(struct pv_mmap_events *mmaps, pid_t pid, int64_t time)
{
    if (!mmaps->keeps_last_times)
        return false;
    pv_mmap_events_listen(mmaps);
    const uint64_t *last = pv_map_find(&mmaps->last_times, (uint64_t)pid);
    return PV_MAX(last ? (int64_t)*last : 0, mmaps->overflowed_at) < time - SETTLING_TIME;
}

static bool is_in_doubt(const struct pv_mmap_events *mmaps, pid_t pid, int64_t time,
                        const struct pv_native_frame *frame)
{
    const struct pv_mmap_event *last = NULL;
    for (size_t i = 0; i < PV_MIN(mmaps->count, (size_t)PV_RECENT_MMAP_EVENTS); i++) {
        const struct pv_mmap_event *load = &mmaps->recent[i];
        if (load->pid == pid && frame->pc >= load->start && frame->pc < load->end &&
            (!last || load->time > last->time))
            last = load;
    }
    if (!last || last->time < time - LOOK_BACK || !frame->module)
        return false;
    return last->time > time || last->name != hash_name(pv_module_path(frame->module));
}

static void end_at(struct pv_unwound *unwound, size_t count)
{
    if (count < unwound->frames.count)
        unwound->end = PV_UNWIND_FAILED;
    unwound->frames.count = count;
}

/* Code that has been unmapped since, or whose process has ended, would pass for generated code. */
static void end_at_unmapped(struct pv_process *process, struct pv_unwound *unwound)
{
    size_t known = 0;
    while (known < unwound->frames.count &&
           (unwound->frames.items[known].module || unwound->frames.items[known].hook))
        known++;
    uint8_t byte;
    if (known < unwound->frames.count &&
        !PV_MEMORY_GET(process, unwound->frames.items[known].pc, &byte))
        end_at(unwound, known);
}

static bool has_loaded_since(const struct pv_mmap_events *mmaps, pid_t pid, int64_t time)
{
    for (size_t i = 0;
         mmaps->newest >= time && i < PV_MIN(mmaps->count, (size_t)PV_RECENT_MMAP_EVENTS); i++)
        if (mmaps->recent[i].pid == pid && mmaps->recent[i].time >= time)
            return true;
    return false;
}

void pv_mmap_events_check(struct pv_mmap_events *mmaps, struct pv_process *process, int64_t time,
                          struct pv_unwound *unwound)
{
    end_at_unmapped(process, unwound);
    pv_mmap_events_listen(mmaps);
    if (mmaps->missed_until < time && !has_loaded_since(mmaps, process->pid, time - LOOK_BACK))
        return;
    size_t sure = 0;
    while (sure < unwound->frames.count && mmaps->missed_until < time &&
           !is_in_doubt(mmaps, process->pid, time, &unwound->frames.items[sure]))
        sure++;
    end_at(unwound, sure);
}

void pv_mmap_events_release(struct pv_mmap_events *mmaps)
{
    PV_EACH (buffer, &mmaps->buffers)
        pv_perf_buffer_release(buffer);
    PV_ARRAY_RELEASE(&mmaps->buffers);
    pv_map_release(&mmaps->last_times);
}
