/* The methods that samples have met, by their addresses in the VM.
 *
 * Classes are unloaded and redefined, and others take their place. So each method has a read set of
 * all that its name and lines came from, which is checked whenever it could have changed. */
#pragma once

#include "runtime/java/history.h"
#include "runtime/java/names.h"
#include "target/memory/memory.h"

#define PV_JAVA_METHOD_READS 14

struct pv_java_method {
    uint32_t name, code_size;
    pv_address code, cache; /* its bytecode, and its class's ConstantPoolCache */
    int64_t since;          /* a stack from this time on means this method */
    int64_t used_at;        /* the time of the newest stack that is known to have had it */
    int64_t checked_at;
    uint64_t collections; /* as of then */
    uint32_t survivals;   /* checks that it has passed after a collection */
    bool has_replaced;    /* another method was at its address */

    uint64_t hash; /* of the bytes in its read set */
    pv_address addresses[PV_JAVA_METHOD_READS];
    uint32_t sizes[PV_JAVA_METHOD_READS];
    uint32_t read_count, lines_size;
    uint8_t lines[];
};

/* Set the three pointers, and leave the rest 0. */
struct pv_java_methods {
    const struct pv_java_vm *vm;
    struct pv_java_history *history;
    struct pv_java_names *names;
    struct pv_map by_address;
    size_t size; /* in bytes */
    PV_ARRAY(uint8_t) bytes;
};

/* The method that is there now, or NULL. `time` is that of a stack which has it, or 0. It is valid
 * until the next call. `is_suspect` has it checked in any case. */
const struct pv_java_method *pv_java_methods_find(struct pv_java_methods *methods,
                                                  pv_address address, int64_t time,
                                                  bool is_suspect);

/* Its line is 0 if the class has none. */
struct pv_java_place pv_java_method_place(const struct pv_java_vm *vm,
                                          const struct pv_java_method *method, uint32_t bci);

/* It can then be used again. */
void pv_java_methods_release(struct pv_java_methods *methods);
