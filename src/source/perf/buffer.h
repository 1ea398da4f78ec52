/* The circular buffer into which the kernel writes the records of a perf event. */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include "base/array.h"
#include "base/cursor.h"

/* All zeros is none. The mapping keeps its event open. */
struct pv_perf_buffer {
    struct perf_event_mmap_page *page;
    size_t size;              /* a power of two, and at least the largest page: 64 KB */
    PV_ARRAY(uint8_t) joined; /* a record that wraps around */
};

/* For all processes on one CPU. Gives a descriptor, or -1 and errno: ENODEV if it is offline. */
int pv_perf_event_open(struct perf_event_attr attributes, int cpu);

/* The same for one thread, on any CPU. */
int pv_perf_event_open_thread(struct perf_event_attr attributes, pid_t tid);

/* False, with errno, if the kernel will not lock that much memory. Unless it is negative, `epoll`
 * becomes readable when the event wakes its readers: by default, each time half is filled. */
bool pv_perf_buffer_map(struct pv_perf_buffer *buffer, int fd, size_t size, int epoll);

/* Is given each record's type, and what follows its header. */
typedef void pv_perf_reader(void *context, uint32_t type, struct pv_cursor body);

/* Empties the buffer, and returns how many bytes it had room for before. */
size_t pv_perf_buffer_read(struct pv_perf_buffer *buffer, pv_perf_reader *take, void *context);

void pv_perf_buffer_release(struct pv_perf_buffer *buffer);
