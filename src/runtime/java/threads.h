/* A HotSpot VM's own record of each thread: its name, and its last frame of Java. */
#pragma once

#include "base/map.h"
#include "runtime/java/objects.h"
#include "target/thread.h"

/* Set `vm`, and leave the rest 0. */
struct pv_java_threads {
    const struct pv_java_vm *vm;
    struct pv_map by_tid; /* the address of each JavaThread, as last listed */
    int64_t next_listing;
    struct pv_java_objects objects;
    uint32_t name_offset, address_offset; /* in java.lang.Thread; 0 until they are known */
};

/* As pv_runtime_compiler.name_thread. */
bool pv_java_threads_name(struct pv_java_threads *threads, const struct pv_thread *thread,
                          struct pv_text *name);

/* For a thread that is still, in native code that the frame at `sp` has called: that frame's fp.
 * 0 if it is not known. */
pv_address pv_java_threads_last_fp(struct pv_java_threads *threads, pid_t inner_tid, pv_address sp);

void pv_java_threads_release(struct pv_java_threads *threads);
