#include "runtime/java/threads.h"

#include "base/clock.h"

enum {
    WORD = 8,
    THREAD_LIMIT = 1 << 15,
    LISTING_SHARE = 100, /* listing takes at most one part in this many of the time */
    /* How much of a name the kernel is sure to have, if the VM has told it. */
    KERNEL_NAME_LENGTH = 7,
};

static pid_t tid_of(const struct pv_java_vm *vm, pv_address thread)
{
    pv_address os_thread = pv_java_pointer(vm, thread, vm->layout.thread_os);
    return os_thread ? (pid_t)pv_java_field(vm, os_thread, vm->layout.os_thread_id, 4) : 0;
}

static void add(struct pv_java_threads *threads, pv_address thread)
{
    *pv_map_slot(&threads->by_tid, (uint32_t)tid_of(threads->vm, thread)) = thread;
}

static void list(struct pv_java_threads *threads)
{
    const struct pv_java_vm *vm = threads->vm;
    const struct pv_java_layout *layout = &vm->layout;
    int64_t began = pv_clock_thread();
    pv_map_clear(&threads->by_tid);
    pv_address thread = pv_java_pointer(vm, 0, layout->first_thread);
    for (size_t i = 0; thread && i < THREAD_LIMIT; i++) {
        add(threads, thread);
        thread = pv_java_pointer(vm, thread, layout->thread_next);
    }
    pv_address array = threads->by_tid.count ? 0 : pv_java_pointer(vm, 0, layout->thread_list);
    pv_address items = pv_java_pointer(vm, array, layout->thread_list_data);
    uint64_t count = pv_java_field(vm, array, layout->thread_list_length, 4);
    for (size_t i = 0; i < PV_MIN(count, (uint64_t)THREAD_LIMIT); i++)
        add(threads, pv_java_pointer(vm, items, i * WORD));
    int64_t cost = pv_clock_thread() - began;
    threads->next_listing = pv_clock_now() + cost * LISTING_SHARE;
}

static pv_address find_listed(const struct pv_java_threads *threads, pid_t tid)
{
    const uint64_t *thread = pv_map_find(&threads->by_tid, (uint32_t)tid);
    return thread && tid_of(threads->vm, *thread) == tid ? *thread : 0;
}

static pv_address find(struct pv_java_threads *threads, pid_t tid)
{
    pv_address thread = tid ? find_listed(threads, tid) : 0;
    if (thread || !tid || pv_clock_now() < threads->next_listing)
        return thread;
    list(threads);
    return find_listed(threads, tid);
}

static bool knows_fields(struct pv_java_threads *threads)
{
    const struct pv_java_vm *vm = threads->vm;
    if (!threads->address_offset && pv_java_objects_init(&threads->objects, vm)) {
        pv_address class = pv_java_pointer(vm, 0, vm->layout.thread_class);
        threads->name_offset = pv_java_field_offset(vm, class, "name");
        threads->address_offset = pv_java_field_offset(vm, class, "eetop");
    }
    return threads->name_offset && threads->address_offset;
}

/* The string that is its name, or 0. */
static pv_address find_name(const struct pv_java_threads *threads, pv_address thread)
{
    const struct pv_java_vm *vm = threads->vm;
    pv_address root = thread + vm->layout.thread_object;
    if (pv_java_has(vm->layout.handle_object))
        root = pv_java_pointer(vm, root, vm->layout.handle_object);
    pv_address object = pv_java_objects_root(&threads->objects, root);
    if (pv_java_pointer(vm, object, threads->address_offset) != thread)
        return 0;
    return pv_java_objects_field(&threads->objects, object + threads->name_offset);
}

/* The launcher's thread keeps the program's name there. */
static bool agrees_with_kernel(const char *name, const struct pv_thread *thread)
{
    return strncmp(name, thread->stat.name, KERNEL_NAME_LENGTH) == 0 || strcmp(name, "main") == 0;
}

bool pv_java_threads_name(struct pv_java_threads *threads, const struct pv_thread *thread,
                          struct pv_text *name)
{
    pv_address address = find(threads, thread->inner_tid.value);
    pv_address string = address && knows_fields(threads) ? find_name(threads, address) : 0;
    PV_AUTO(pv_text) text = {0};
    if (!string || !pv_java_objects_add_string(&threads->objects, string, &text) ||
        !pv_text_length(&text) || find_name(threads, address) != string ||
        (threads->objects.has_stale_pointers && !agrees_with_kernel(pv_text_string(&text), thread)))
        return false;
    pv_text_add(name, pv_text_string(&text));
    return true;
}

pv_address pv_java_threads_last_fp(struct pv_java_threads *threads, pid_t inner_tid, pv_address sp)
{
    const struct pv_java_vm *vm = threads->vm;
    pv_address thread = find(threads, inner_tid), anchor = thread + vm->layout.thread_anchor;
    if (!thread || pv_java_pointer(vm, anchor, vm->layout.anchor_sp) - sp > PV_PAGE_SIZE)
        return 0;
    return pv_java_pointer(vm, anchor, vm->layout.anchor_fp);
}

void pv_java_threads_release(struct pv_java_threads *threads)
{
    pv_map_release(&threads->by_tid);
}
