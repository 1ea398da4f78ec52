/* Reads fields and strings in the Java heap.
 *
 * A collector may be moving them, so each object's class is checked, and any read can fail. */
#pragma once

#include "runtime/java/vm.h"

struct pv_java_objects {
    const struct pv_java_vm *vm;
    bool compresses_oops, compresses_classes, has_compact_headers;
    bool has_shifted_pointers;
    bool has_stale_pointers; /* which may lead to where an object was, and another is now */
    pv_address oop_base, class_base;
    unsigned oop_shift, class_shift;
    pv_address string_class;
    uint32_t string_value, string_coder; /* offsets; the second is 0 in JDK 8 */
};

/* False until the VM has loaded its first classes. */
bool pv_java_objects_init(struct pv_java_objects *objects, const struct pv_java_vm *vm);

/* Of a field that the class itself declares; or 0. */
uint32_t pv_java_field_offset(const struct pv_java_vm *vm, pv_address class, const char *name);

/* The object to which a field refers, and one of the VM's own variables. */
pv_address pv_java_objects_field(const struct pv_java_objects *objects, pv_address address);
pv_address pv_java_objects_root(const struct pv_java_objects *objects, pv_address address);

/* Appends its start. False if it is no string. */
bool pv_java_objects_add_string(const struct pv_java_objects *objects, pv_address string,
                                struct pv_text *text);
