#include "source/perf/buffer.h"

#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "target/address.h"

static int open_event(struct perf_event_attr attributes, pid_t tid, int cpu)
{
    attributes.size = sizeof(attributes);
    attributes.type = PERF_TYPE_SOFTWARE;
    return (int)syscall(SYS_perf_event_open, &attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

int pv_perf_event_open(struct perf_event_attr attributes, int cpu)
{
    return open_event(attributes, -1, cpu);
}

int pv_perf_event_open_thread(struct perf_event_attr attributes, pid_t tid)
{
    return open_event(attributes, tid, -1);
}

bool pv_perf_buffer_map(struct pv_perf_buffer *buffer, int fd, size_t size, int epoll)
{
    void *page =
        mmap(NULL, pv_kernel_page_size() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (page == MAP_FAILED)
        return false;
    *buffer = (struct pv_perf_buffer){.page = page, .size = size};
    if (epoll >= 0)
        epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN});
    return true;
}

static struct pv_cursor bytes_at(struct pv_perf_buffer *buffer, uint64_t position, size_t size)
{
    const uint8_t *data = (const uint8_t *)buffer->page + pv_kernel_page_size();
    size_t start = position % buffer->size, first = buffer->size - start;
    if (size <= first)
        return pv_cursor_over(data + start, size);
    uint8_t *joined = PV_RESERVE(&buffer->joined, size);
    memcpy(joined, data + start, first);
    memcpy(joined + first, data, size - first);
    return pv_cursor_over(joined, size);
}

size_t pv_perf_buffer_read(struct pv_perf_buffer *buffer, pv_perf_reader *take, void *context)
{
    uint64_t head = __atomic_load_n(&buffer->page->data_head, __ATOMIC_ACQUIRE);
    uint64_t tail = buffer->page->data_tail;
    size_t room = buffer->size - (head - tail);
    while (tail < head) {
        struct perf_event_header header = {0};
        PV_CURSOR_GET_AT(bytes_at(buffer, tail, sizeof(header)), 0, &header);
        size_t size = PV_MAX(header.size, sizeof(header));
        take(context, header.type, bytes_at(buffer, tail + sizeof(header), size - sizeof(header)));
        tail += size;
        __atomic_store_n(&buffer->page->data_tail, tail, __ATOMIC_RELEASE);
    }
    return room;
}

void pv_perf_buffer_release(struct pv_perf_buffer *buffer)
{
    if (buffer->page)
        munmap(PV_TAKE(buffer->page), pv_kernel_page_size() + buffer->size);
    PV_ARRAY_RELEASE(&buffer->joined);
}
