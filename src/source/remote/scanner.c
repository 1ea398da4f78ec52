#include "source/remote/scanner.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "target/memory/memory.h"

enum {
    /* Thread-local variables come before the first frame, and OpenBLAS alone has 60 KB of them. */
    FIRST_SIZE = 128 << 10,
    SPARE_SIZE = 4 << 10, /* for calls that go deeper than any so far */
    SIZE_LIMIT = 1 << 20,
    TOTAL_LIMIT = 4 << 20,
};

struct pv_scanner_copy {
    const struct pv_thread *thread;
    size_t offset, size; /* in the scanner's bytes */
    bool is_longest;     /* it goes as far as the stack does, or the limit */
};

static struct pv_snapshot_state *snapshot_state(const struct pv_thread *thread)
{
    return &((struct pv_tracked_thread *)thread->attachment)->snapshot_state;
}

/* glibc puts a thread's descriptor just above its stack, and tells the kernel of the list of robust
 * mutexes that is in it. musl does so only once the thread has locked one. */
static pv_address find_stack_end(const struct pv_process *process, const struct pv_thread *thread)
{
    if (thread->tid == process->pid)
        return process->stack_start;
    pv_address list = 0;
    size_t size;
    return syscall(SYS_get_robust_list, thread->tid, &list, &size) == 0 ? list : 0;
}

void pv_scanner_copy(struct pv_scanner *scanner, struct pv_target *target,
                     const struct pv_thread *thread)
{
    struct pv_stack_range *range = &snapshot_state(thread)->stack_range;
    /* A thread that has only just been made has neither its list nor a first frame. */
    if (!range->end || range->has_failed) {
        range->end = find_stack_end(target->process, thread) & ~(sizeof(pv_address) - 1);
        range->size = FIRST_SIZE;
        range->has_failed = !PV_STACK_SCAN_IS_POSSIBLE || range->end < SIZE_LIMIT;
    }
    struct pv_scanner_copy copy = {thread, scanner->bytes.count, range->size,
                                   range->size == SIZE_LIMIT};
    if (range->has_failed || copy.offset + copy.size > TOTAL_LIMIT)
        return;
    uint8_t *out = PV_RESERVE(&scanner->bytes, copy.offset + copy.size) + copy.offset;
    while (copy.size && !pv_memory_read(target->process, range->end - copy.size, out, copy.size)) {
        copy.size = (copy.size * 3 / 4) & ~(PV_PAGE_SIZE - 1);
        copy.is_longest = true;
    }
    scanner->bytes.count += copy.size;
    PV_PUSH(&scanner->copies, copy);
}

/* Since the copy was made. Above the first frame lies what the kernel writes to as well. */
static bool was_written(struct pv_scanner *scanner, struct pv_process *process,
                        const struct pv_stack_copy *stack)
{
    size_t size = scanner->scan.end - stack->start;
    uint8_t *now = PV_RESERVE(&scanner->second_copy, size);
    return pv_memory_read(process, stack->start, now, size) && memcmp(now, stack->bytes, size) != 0;
}

static const struct pv_unwound *scan_copy(struct pv_scanner *scanner, struct pv_target *target,
                                          const struct pv_scanner_copy *copy)
{
    struct pv_stack_scan *scan = &scanner->scan;
    struct pv_stack_range *range = &snapshot_state(copy->thread)->stack_range;
    struct pv_stack_copy stack = {.start = range->end - copy->size,
                                  .bytes = scanner->bytes.items + copy->offset,
                                  .size = copy->size};
    struct pv_address_space *space = pv_target_code(target);
    pv_address_space_expire(space);
    bool has_root = pv_stack_scan(scan, space, &stack);
    if (!has_root || scan->start < stack.start) {
        range->has_failed = copy->is_longest && !has_root;
        range->size = PV_MIN(2 * range->size, (size_t)SIZE_LIMIT);
        return has_root && copy->is_longest ? &scan->unwound : NULL;
    }
    scan->unwound.was_written =
        !snapshot_state(copy->thread)->site && was_written(scanner, target->process, &stack);
    range->needed = PV_MAX(range->needed, scan->end - scan->start);
    range->end = scan->end;
    range->size = PV_MIN(range->needed + SPARE_SIZE, (size_t)SIZE_LIMIT);
    return &scan->unwound;
}

const struct pv_unwound *pv_scanner_scan(struct pv_scanner *scanner, struct pv_target *target,
                                         const struct pv_thread *thread)
{
    PV_EACH (copy, &scanner->copies) {
        if (copy->thread != thread)
            continue;
        struct pv_scanner_copy taken = *copy;
        PV_SWAP_REMOVE(&scanner->copies, copy);
        return scan_copy(scanner, target, &taken);
    }
    return NULL;
}

void pv_scanner_clear(struct pv_scanner *scanner)
{
    scanner->copies.count = scanner->bytes.count = 0;
}

void pv_scanner_release(struct pv_scanner *scanner)
{
    PV_ARRAY_RELEASE(&scanner->copies);
    PV_ARRAY_RELEASE(&scanner->bytes);
    PV_ARRAY_RELEASE(&scanner->second_copy);
    pv_stack_scan_release(&scanner->scan);
}
