/* The struct offsets and constants that the stack walker needs, for one CPython version.
 *
 * Fields are byte offsets unless they say otherwise. One marked "optional" is 0 where the version
 * lacks it, and code branches on that, never on the version number. tools/layout generates each
 * table in versions/ from an interpreter's own headers. This header needs no libc, so that a BPF
 * program can include it. */
#pragma once

#include <linux/types.h>

enum pv_line_format {
    PV_LINES_LNOTAB_UNSIGNED, /* 2.7 */
    PV_LINES_LNOTAB,          /* 3.6 to 3.9 */
    PV_LINES_RANGES,          /* 3.10 */
    PV_LINES_LOCATIONS,       /* 3.11 and later */
};

enum pv_dict_format {
    PV_DICT_TABLE,   /* 2.7: entries in a hash table */
    PV_DICT_COMPACT, /* 3.6 to 3.10: an index, then entries in order */
    PV_DICT_KINDS,   /* 3.11 and later: entries with string keys hold no hash */
};

/* The most that is copied of a thread state, a frame, and a code object's header. */
enum {
    PV_LAYOUT_THREAD_LIMIT = 512,
    PV_LAYOUT_FRAME_LIMIT = 192,
    PV_LAYOUT_CODE_LIMIT = 320,
};

/* Every member is a __u32, so that _Py_DebugOffsets can override any by its position. */
struct pv_layout {
    struct {
        __u32 type, size;
    } object;

    struct {
        __u32 name, flags, basic_size, dict_offset;
        __u32 shared_keys; /* optional */
    } type;

    struct {
        __u32 interpreters; /* optional: before 3.7 the list starts at a variable of its own */
        /* Optional: how far before autoInterpreterState the GIL's holder is. Patch releases move
         * the two together, so the pair is found by its value. */
        __u32 holder_distance;
    } runtime;

    struct {
        __u32 next, threads, modules;
    } interpreter;

    /* The GIL is found in one of three ways, or not at all in a version where its parts are
     * separate static variables. */
    struct {
        __u32 size;            /* optional */
        __u32 pointer;         /* optional: in the interpreter */
        __u32 holder_distance; /* optional: how far before its holder it is */
        __u32 is_allocated;    /* a variable points to it */
    } gil;

    struct {
        /* The `collecting` flag is at the sum of these two, in the interpreter or in _PyRuntime.
         * Without them it is the first variable that PyGC_Collect() reads. */
        __u32 state, collecting; /* optional */
        __u32 is_per_interpreter;
        __u32 frame_distance; /* optional: from the flag to the frame that triggered it */
        /* Without that, the offsets that finalizers.h needs in a code object, a frame, a weak
         * reference and a type. */
        __u32 name, argument_count, arguments, referent, base_type;
    } collector;

    struct {
        __u32 size; /* up to the end of the last field that is read */
        __u32 next, interpreter, pthread;
        __u32 frame;           /* the top frame, or the _PyCFrame that holds it */
        __u32 cframe;          /* optional */
        __u32 base_frame;      /* optional: points to the sentinel that lies below all its frames */
        __u32 id, tid;         /* optional */
        __u32 context_version; /* optional */
        __u32 chunk, top;      /* optional: the data stack, which holds plain frames */
        __u32 status;          /* optional: attached if (status & attached_mask) == attached */
        __u32 attached_mask, attached;
        __u32 is_lent; /* true if any thread may run a subinterpreter on another's state */
    } thread;

    /* One is on the native stack for each call of the eval loop, from 3.10 to 3.12. */
    struct {
        __u32 previous;
        __u32 holds_frame, frame;
        __u32 root; /* if it holds the frame: the thread's first, which is in the thread state */
    } cframe;

    struct {
        __u32 frames;
    } chunk;

    struct {
        __u32 size; /* up to the locals */
        __u32 previous, code;
        __u32 instruction;      /* a pointer if code.bytecode is set, else an index */
        __u32 instruction_unit; /* bytes for each step of that index */
        __u32 code_tag_mask;    /* bits of the code pointer that are a tag */
        __u32 owner;            /* optional: frames are objects without it */
        __u32 generator_owner;
        __u32 shim_owner; /* optional: owners from this one up mark a call from C */
        __u32 is_entry;   /* optional */
        __u32 copy_index; /* optional: which thread-local copy of the bytecode it runs */
        __u32 stack_top;  /* optional: an int that is -1 unless it waits for a Python callee */
        /* A frame object is being executed if these `state_size` bytes equal `executing`. So is
         * a generator's frame, whose byte of state lies `state` bytes before it. */
        __u32 state, state_size, executing;
    } frame;

    /* For recognising frames that C code has made and linked: see c_frames.h. */
    struct {
        __u32 line; /* f_lineno */
        /* Optional, all together: without them a frame is its own object. */
        __u32 owner;   /* the owner of a frame that lies in its object, */
        __u32 data;    /* where it then lies, */
        __u32 pointer; /* and where any frame points to its object */
    } frame_object;

    struct {
        __u32 size;
        __u32 name; /* the qualified one, where there is one */
        __u32 filename, first_line, line_table, line_format, stack_size;
        __u32 bytecode, first_traceable, local_count; /* optional, all together */
        __u32 frame_size;                             /* optional */
        __u32 version;                                /* optional */
        __u32 copies; /* optional: the thread-local copies of its bytecode */
        /* Optional opcodes: where a finished frame keeps its code, it has stopped at one. */
        __u32 return_value, return_const, return_generator;
    } code;

    struct {
        __u32 data;
    } bytes;

    struct {
        __u32 length; /* optional: names are bytes without it */
        __u32 state;
        __u32 kind_shift; /* of the bits kind:3, compact:1 and ascii:1 in `state` */
        __u32 ascii_data, compact_data;
    } string;

    struct {
        __u32 format, keys, values, mask;
        __u32 index_size, kind, entry_count, index; /* in the keys */
        __u32 first_value;                          /* in the values */
    } dict;

    /* Where an instance keeps its attributes if its type has the flag; else at dict_offset. */
    struct {
        __u32 managed_flag;    /* optional */
        __u32 dict_distance;   /* before the object; a set low bit tags a pointer to values */
        __u32 values_distance; /* optional */
        __u32 inline_flag;     /* optional: values follow the object */
    } instance;

    struct {
        __u32 dict;
    } module;
};
