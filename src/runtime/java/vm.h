/* What does not change in a running HotSpot VM, and the encodings that all its parts share. */
#pragma once

#include "base/cursor.h"
#include "base/text.h"
#include "runtime/java/layout.h"

struct pv_java_vm {
    struct pv_process *process;
    struct pv_java_layout layout;
    int release; /* such as 17 */
};

/* These give 0 for what cannot be read, or is not in the layout. */
uint64_t pv_java_field(const struct pv_java_vm *vm, pv_address object, uint64_t offset,
                       size_t size);

static inline pv_address pv_java_pointer(const struct pv_java_vm *vm, pv_address object,
                                         uint64_t offset)
{
    return pv_java_field(vm, object, offset, sizeof(pv_address));
}

/* The same in a copy of the object. */
static inline uint64_t pv_java_copied(struct pv_cursor copy, uint64_t offset, size_t size)
{
    uint64_t value = 0;
    return pv_cursor_read_at(copy, offset, &value, size) ? value : 0;
}

/* A number in the UNSIGNED5 coding of HotSpot's compressed streams. */
bool pv_java_read_number(const struct pv_java_vm *vm, struct pv_cursor *stream, uint32_t *number);

/* Appends text in the JVM's modified UTF-8 as UTF-8. */
void pv_java_add_symbol(struct pv_text *text, struct pv_cursor symbol);

void pv_java_add_utf16(struct pv_text *text, struct pv_cursor units);
