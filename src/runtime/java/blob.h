/* One piece of code in the VM's code cache, which HotSpot calls a blob: the interpreter, a stub, or
 * a compiled method with its descriptions of where each call is in the program. */
#pragma once

#include "runtime/java/methods.h"

/* Enough for a block's header and an nmethod. */
#define PV_JAVA_HEADER_LIMIT 512

enum pv_java_blob_kind {
    PV_JAVA_COMPILED,
    PV_JAVA_NATIVE_WRAPPER, /* a compiled method that only calls its native code */
    PV_JAVA_INTERPRETER,
    PV_JAVA_ADAPTER,  /* between the calling conventions of interpreted and compiled code */
    PV_JAVA_ROUTINES, /* many stubs, such as the one through which the VM calls Java */
    PV_JAVA_STUB,
};

/* A PcDesc. It describes the code that ends at its offset, which for a call is the return address.
 */
struct pv_java_desc {
    uint32_t offset, scope;
    uint32_t first_place, place_count; /* among the blob's; there are none until they are needed */
};

struct pv_java_blob {
    pv_address start, end; /* of its block */
    pv_address code, body; /* the second follows the prologue */
    uint64_t stamp;        /* tells it from any other in that block */
    enum pv_java_blob_kind kind;
    uint32_t frame_size; /* in bytes, with the return address; 0 if it has none that is fixed */
    uint32_t compile_id;
    int64_t since; /* a stack from this time on means this blob */
    int64_t checked_at;

    /* Of a method. A frame that is to be deoptimised returns to a handler, and keeps its pc. */
    pv_address method, scopes, metadata, deopt_handlers[2];
    int32_t original_pc_offset;
    PV_ARRAY(struct pv_java_desc) descs;
    PV_ARRAY(struct pv_java_place) places; /* the first is the method's start, or the stub */
};

/* How much of a block pv_java_blob_stamp() needs. */
size_t pv_java_blob_header_size(const struct pv_java_vm *vm);

/* 0 if the block is free. */
uint64_t pv_java_blob_stamp(const struct pv_java_vm *vm, struct pv_cursor header, bool is_method);

/* NULL if the block is free or makes no sense. Its length is in units of 1 << `shift`. */
struct pv_java_blob *pv_java_blob_read(struct pv_java_methods *methods, pv_address block,
                                       unsigned shift);
void pv_java_blob_free(struct pv_java_blob *blob);

static inline bool pv_java_blob_is_method(const struct pv_java_blob *blob)
{
    return blob->kind <= PV_JAVA_NATIVE_WRAPPER;
}

static inline size_t pv_java_blob_size(const struct pv_java_blob *blob)
{
    return sizeof(*blob) + blob->descs.capacity * sizeof(*blob->descs.items) +
           blob->places.capacity * sizeof(*blob->places.items);
}

/* The last description at or before `pc`, or NULL. */
struct pv_java_desc *pv_java_blob_desc_before(const struct pv_java_blob *blob, pv_address pc);

/* The one at `pc`, or NULL. */
struct pv_java_desc *pv_java_blob_desc_at(const struct pv_java_blob *blob, pv_address pc);

/* Reads the description's places, innermost first. They are right only if the blob is then found to
 * be still there. False if they make no sense. */
bool pv_java_blob_read_places(struct pv_java_blob *blob, struct pv_java_methods *methods,
                              struct pv_java_desc *desc, int64_t time);
