#include "source/memory/events.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/ioctl.h>

#include "base/clock.h"

struct pv_error *pv_memory_events_start(struct pv_memory_events *events)
{
    struct pv_bpf_program *program = events->receiver->process_map.program;
    if (!pv_bpf_program_attach(program, PV_BPF_ON_SYSCALL))
        return pv_error_errno(errno, "the tracepoint sys_exit cannot be used");
    /* This event follows the fault, so its page is there. */
    struct perf_event_attr attributes = {.config = PERF_COUNT_SW_PAGE_FAULTS_MIN,
                                         .sample_period = 1,
                                         .sample_type = PERF_SAMPLE_ADDR};
    int cpu_count = libbpf_num_possible_cpus();
    for (int cpu = 0; cpu < cpu_count; cpu++) {
        int fd = pv_perf_event_open(attributes, cpu);
        if (fd < 0 && errno == ENODEV)
            continue;
        PV_PUSH(&events->fault_fds, fd);
        if (fd < 0 ||
            ioctl(fd, PERF_EVENT_IOC_SET_BPF, pv_bpf_program_fd(program, PV_BPF_ON_FAULT)) != 0)
            return pv_error_errno(errno, "page faults cannot be followed");
    }
    return NULL;
}

int pv_memory_events_watch_fd(const struct pv_memory_events *events)
{
    return pv_bpf_program_fd(events->receiver->process_map.program, PV_BPF_ON_WATCHPOINT);
}

static struct pv_thread *thread_of(struct pv_target *target, const struct pv_bpf_memory *record)
{
    return pv_threads_adopt(&target->threads, (pid_t)record->tid,
                            (pv_inner_tid){(int32_t)record->inner_tid});
}

static pv_taker find_taker(struct pv_bpf_receiver *receiver, struct pv_bpf_target *entry,
                           const struct pv_bpf_memory *record,
                           const struct pv_tracked_thread *worker)
{
    if (!record->has_stack || !record->tid)
        return 0;
    struct pv_thread *thread = thread_of(entry->target, record);
    if (!worker)
        memcpy(thread->stat.name, record->name, sizeof(thread->stat.name) - 1);
    struct pv_taker_request request = {worker, 0};
    struct pv_capture capture = pv_capture_begin(entry->target, thread, (int64_t)record->time);
    capture.kind = PV_CAPTURE_TAKER;
    capture.is_active = true;
    capture.taker_request = &request;
    struct pv_bpf_sample sample = {.head = record->head, .has_stack = true};
    pv_bpf_receiver_add_stacks(receiver, entry, &sample, &capture);
    if (!capture.stack->thread)
        return 0;
    capture.tracked->current = capture.stack->thread;
    receiver->sink.deliver(receiver->sink.context, &capture);
    return request.taker;
}

static void take_hit(struct pv_bpf_receiver *receiver, struct pv_account *account,
                     struct pv_bpf_target *entry, const struct pv_bpf_memory *record)
{
    struct pv_hit hit = {
        record->address,    {.is_link = record->is_link}, find_taker(receiver, entry, record, NULL),
        (pid_t)record->tid, (int64_t)record->time,        (int64_t)record->cost};
    memcpy(hit.words.at, record->words, sizeof(hit.words.at));
    pv_watches_take_hit(&account->watches, &hit);
}

static void take_caller(struct pv_bpf_receiver *receiver, struct pv_account *account,
                        struct pv_bpf_target *entry, const struct pv_bpf_memory *record)
{
    pid_t tid = pv_watches_last_writer(&account->watches, record->address);
    const struct pv_thread *worker = pv_map_pointer(&entry->target->threads.by_tid, (uint64_t)tid);
    pv_taker taker =
        worker && worker->attachment ? find_taker(receiver, entry, record, worker->attachment) : 0;
    pv_watches_take_caller(&account->watches, record->address, taker, (int64_t)record->cost);
}

static pv_address end_of(const struct pv_ledger *ledger, pv_address start, uint64_t size)
{
    return (start + size + ledger->pages.page_size - 1) & ~(ledger->pages.page_size - 1);
}

static void take_block(struct pv_bpf_receiver *receiver, struct pv_ledger *ledger,
                       struct pv_bpf_target *entry, const struct pv_bpf_memory *record)
{
    struct pv_mapped_block block = {record->address, end_of(ledger, record->address, record->size),
                                    find_taker(receiver, entry, record, NULL),
                                    (int64_t)record->time, .is_shared = record->is_shared};
    if (record->event == PV_BPF_REMAPPED)
        pv_ledger_remap(ledger, record->old.address,
                        end_of(ledger, record->old.address, record->old.size), block);
    else
        pv_ledger_map(ledger, block);
    if (record->is_populated)
        pv_pages_touch(&ledger->pages, block.start, block.end, block.time);
}

void pv_memory_events_take(const struct pv_memory_events *events, struct pv_account *account,
                           struct pv_bpf_target *entry, const struct pv_bpf_memory *record)
{
    struct pv_bpf_receiver *receiver = events->receiver;
    struct pv_ledger *ledger = &account->ledger;
    if (!ledger->pages.is_open)
        return;
    int64_t time = (int64_t)record->time;
    pv_address start = record->address, end = end_of(ledger, start, record->size);
    switch ((enum pv_bpf_memory_event)record->event) {
    case PV_BPF_TOUCHED:
        pv_pages_touch(&ledger->pages, start, end, time + PV_BPF_TOUCH_GAP);
        break;
    case PV_BPF_MAPPED:
    case PV_BPF_REMAPPED:
        take_block(receiver, ledger, entry, record);
        break;
    case PV_BPF_UNMAPPED:
        pv_ledger_unmap(ledger, start, end, time);
        break;
    case PV_BPF_DISCARDED:
        pv_ledger_discard(ledger, start, end, time);
        break;
    case PV_BPF_NEW_BREAK:
        pv_ledger_set_break(ledger, end, time);
        break;
    case PV_BPF_HIT:
        take_hit(receiver, account, entry, record);
        break;
    case PV_BPF_CALLER:
        take_caller(receiver, account, entry, record);
        break;
    case PV_BPF_COPYING:
        pv_watches_take_copying(&account->watches, pv_tick_grid_period(&receiver->grid));
        break;
    }
}

void pv_memory_events_release(struct pv_memory_events *events)
{
    PV_EACH (fd, &events->fault_fds)
        pv_close_at(fd);
    PV_ARRAY_RELEASE(&events->fault_fds);
}
