/* One CPython found in a process: the facts from which all else is read. */
#pragma once

#include "native/elf/image.h"
#include "runtime/cpython/frames/finalizers.h"
#include "runtime/cpython/layout/heap_layout.h"

struct pv_python_version {
    unsigned major, minor, micro;
    char suffix[8]; /* such as "rc1" */
    bool free_threaded;
};

struct pv_python {
    struct pv_process *process;
    struct pv_python_version version;
    struct pv_layout layout;
    const struct pv_heap_layout *heap_layout;
    const char *layout_source;
    pv_address main_interpreter;
    pv_address interpreters; /* of the pointer to the newest interpreter */
    pv_address gil_holder;   /* of the pointer to the GIL's thread state; 0 if there is none */
    struct pv_segment gil;   /* the main interpreter's lies within this, */
    pv_address gil_pointer;  /* or is allocated, and this points to it */
    pv_address code_type;    /* 0 if it is not exported */
    struct pv_collector_places collector;
    uint32_t tid_offset; /* where libc keeps a thread's id in its pthread_t; 0 if unknown */
    struct pv_validated_reader *reader; /* NULL but in the copy that a pv_heap has */
};

/* Bounds the walk of the interpreters' list. */
#define PV_PYTHON_INTERPRETER_LIMIT 4096
