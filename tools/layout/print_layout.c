/* Prints one entry of src/runtime/cpython/layout/versions.c from the headers it is compiled
 * against. */
#include <patchlevel.h>

#define SINCE(minor) (PY_MAJOR_VERSION == 3 && PY_MINOR_VERSION >= (minor))

#if SINCE(7)
#define Py_BUILD_CORE 1
#endif
#include <Python.h>
#include <frameobject.h>
#include <opcode.h>
#include <semaphore.h>
#include <stddef.h>

#if SINCE(8)
#include <internal/pycore_pystate.h>
#elif SINCE(7)
#include <internal/pystate.h>
#endif
#if SINCE(9)
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#endif
#if SINCE(11)
#include <internal/pycore_dict.h>
#include <internal/pycore_frame.h>
#include <internal/pycore_object.h>
#endif
#if SINCE(14)
#include <internal/pycore_interpframe.h>
#include <internal/pycore_tstate.h>
#endif

#define FIELD(name, value) printf("        ." #name " = %lu,\n", (unsigned long)(value))
#define OFFSET(name, type, member) FIELD(name, offsetof(type, member))
#define SYMBOL(name, value) puts("        ." #name " = " #value ",")
#define SIZE_WITH_GIL(name, value)                                                                 \
    printf("        ." #name " = %zu + 2 * MUTEX_SIZE,\n", (value)-2 * sizeof(pthread_mutex_t))
/* The last field that is read is always a word. */
#define END_OF(type, member) (offsetof(type, member) + sizeof(void *))

#include "print_heap_layout.h"
#include "print_object_layout.h"

static void print_objects(void)
{
    OFFSET(object.type, PyObject, ob_type);
    OFFSET(object.size, PyVarObject, ob_size);
    OFFSET(type.name, PyTypeObject, tp_name);
    OFFSET(type.flags, PyTypeObject, tp_flags);
    OFFSET(type.basic_size, PyTypeObject, tp_basicsize);
    OFFSET(type.dict_offset, PyTypeObject, tp_dictoffset);
#if SINCE(11)
    OFFSET(type.shared_keys, PyHeapTypeObject, ht_cached_keys);
#endif
    OFFSET(bytes.data, PyBytesObject, ob_sval);
    FIELD(module.dict, sizeof(PyObject));
}

static void print_interpreter(void)
{
#if SINCE(7)
    OFFSET(runtime.interpreters, _PyRuntimeState, interpreters.head);
#endif
#if SINCE(7) && !SINCE(12)
    FIELD(runtime.holder_distance, offsetof(_PyRuntimeState, gilstate.autoInterpreterState) -
                                       offsetof(_PyRuntimeState, gilstate.tstate_current));
#endif
    OFFSET(interpreter.next, PyInterpreterState, next);
#if SINCE(11)
    OFFSET(interpreter.threads, PyInterpreterState, threads.head);
#else
    OFFSET(interpreter.threads, PyInterpreterState, tstate_head);
#endif
#if SINCE(12)
    OFFSET(interpreter.modules, PyInterpreterState, imports.modules);
#else
    OFFSET(interpreter.modules, PyInterpreterState, modules);
#endif
}

static void print_gil(void)
{
#if SINCE(7)
    SIZE_WITH_GIL(gil.size, sizeof(struct _gil_runtime_state));
#elif !SINCE(6)
    FIELD(gil.size, sizeof(sem_t));
    FIELD(gil.is_allocated, 1);
#endif
#if SINCE(12)
    OFFSET(gil.pointer, PyInterpreterState, ceval.gil);
#elif SINCE(7)
    SIZE_WITH_GIL(gil.holder_distance, offsetof(_PyRuntimeState, gilstate.tstate_current) -
                                           offsetof(_PyRuntimeState, ceval.gil));
#endif
}

static void print_collector(void)
{
#if SINCE(9)
    OFFSET(collector.state, PyInterpreterState, gc);
    FIELD(collector.is_per_interpreter, 1);
#elif SINCE(8)
    /* So it is in 3.7, but patch releases of that move it. */
    OFFSET(collector.state, _PyRuntimeState, gc);
#endif
#if SINCE(8)
    OFFSET(collector.collecting, struct _gc_runtime_state, collecting);
#endif
#if SINCE(15)
    FIELD(collector.frame_distance, offsetof(struct _gc_runtime_state, frame) -
                                        offsetof(struct _gc_runtime_state, collecting));
#else
    OFFSET(collector.name, PyCodeObject, co_name);
    OFFSET(collector.argument_count, PyCodeObject, co_argcount);
#if SINCE(11)
    OFFSET(collector.arguments, _PyInterpreterFrame, localsplus);
#else
    OFFSET(collector.arguments, PyFrameObject, f_localsplus);
#endif
    OFFSET(collector.referent, PyWeakReference, wr_object);
    OFFSET(collector.base_type, PyTypeObject, tp_base);
#endif
}

static void print_attachment(void)
{
#if SINCE(13)
    OFFSET(thread.status, PyThreadState, state);
    FIELD(thread.attached_mask, UINT32_MAX);
    FIELD(thread.attached, _Py_THREAD_ATTACHED);
#elif SINCE(12)
    PyThreadState thread = {._status.active = 1};
    uint32_t active;
    memcpy(&active, &thread._status, sizeof(active));
    OFFSET(thread.status, PyThreadState, _status);
    FIELD(thread.attached_mask, active);
    FIELD(thread.attached, active);
#endif
}

static void print_thread(void)
{
#if SINCE(11)
    FIELD(thread.size, END_OF(PyThreadState, datastack_top));
    OFFSET(thread.tid, PyThreadState, native_thread_id);
    OFFSET(thread.chunk, PyThreadState, datastack_chunk);
    OFFSET(thread.top, PyThreadState, datastack_top);
    OFFSET(chunk.frames, _PyStackChunk, data);
#elif SINCE(7)
    FIELD(thread.size, END_OF(PyThreadState, id));
#else
    FIELD(thread.size, END_OF(PyThreadState, thread_id));
#endif
    OFFSET(thread.next, PyThreadState, next);
    OFFSET(thread.interpreter, PyThreadState, interp);
    OFFSET(thread.pthread, PyThreadState, thread_id);
#if SINCE(7)
    OFFSET(thread.id, PyThreadState, id);
    OFFSET(thread.context_version, PyThreadState, context_ver);
#endif
#if SINCE(13)
    OFFSET(thread.frame, PyThreadState, current_frame);
#elif SINCE(11)
    OFFSET(thread.frame, PyThreadState, cframe);
#else
    OFFSET(thread.frame, PyThreadState, frame);
#endif
#if SINCE(15)
    OFFSET(thread.base_frame, PyThreadState, base_frame);
#endif
#if SINCE(8) && !SINCE(13)
    /* _xxsubinterpreters does it. */
    FIELD(thread.is_lent, 1);
#endif
    print_attachment();
}

static void print_cframe(void)
{
#if SINCE(11) && !SINCE(13)
    OFFSET(thread.cframe, PyThreadState, cframe);
    OFFSET(cframe.previous, _PyCFrame, previous);
    FIELD(cframe.holds_frame, 1);
    OFFSET(cframe.frame, _PyCFrame, current_frame);
    OFFSET(cframe.root, PyThreadState, root_cframe);
#elif SINCE(10) && !SINCE(11)
    OFFSET(thread.cframe, PyThreadState, cframe);
    OFFSET(cframe.previous, CFrame, previous);
#endif
}

#if SINCE(11)
static void print_frame(void)
{
    OFFSET(frame.size, _PyInterpreterFrame, localsplus);
    OFFSET(frame.previous, _PyInterpreterFrame, previous);
    OFFSET(frame.owner, _PyInterpreterFrame, owner);
    FIELD(frame.generator_owner, FRAME_OWNED_BY_GENERATOR);
    FIELD(frame.state, offsetof(PyGenObject, gi_iframe) - offsetof(PyGenObject, gi_frame_state));
    FIELD(frame.state_size, 1);
    FIELD(frame.executing, FRAME_EXECUTING);
#if SINCE(13)
    OFFSET(frame.code, _PyInterpreterFrame, f_executable);
    OFFSET(frame.instruction, _PyInterpreterFrame, instr_ptr);
#else
    OFFSET(frame.code, _PyInterpreterFrame, f_code);
    OFFSET(frame.instruction, _PyInterpreterFrame, prev_instr);
#endif
#if SINCE(14)
    FIELD(frame.code_tag_mask, Py_TAG_BITS);
    FIELD(frame.shim_owner, FRAME_OWNED_BY_INTERPRETER);
#elif SINCE(12)
    FIELD(frame.shim_owner, FRAME_OWNED_BY_CSTACK);
#else
    OFFSET(frame.is_entry, _PyInterpreterFrame, is_entry);
#endif
#if !SINCE(14)
    OFFSET(frame.stack_top, _PyInterpreterFrame, stacktop);
#elif defined(Py_GIL_DISABLED)
    OFFSET(frame.copy_index, _PyInterpreterFrame, tlbc_index);
#endif
}

static void print_code(void)
{
    OFFSET(code.size, PyCodeObject, co_code_adaptive);
    OFFSET(code.name, PyCodeObject, co_qualname);
    OFFSET(code.line_table, PyCodeObject, co_linetable);
    SYMBOL(code.line_format, PV_LINES_LOCATIONS);
    OFFSET(code.bytecode, PyCodeObject, co_code_adaptive);
    OFFSET(code.first_traceable, PyCodeObject, _co_firsttraceable);
    OFFSET(code.local_count, PyCodeObject, co_nlocalsplus);
#if SINCE(12)
    OFFSET(code.frame_size, PyCodeObject, co_framesize);
    OFFSET(code.version, PyCodeObject, co_version);
#endif
#if !SINCE(14)
    FIELD(code.return_value, RETURN_VALUE);
    FIELD(code.return_generator, RETURN_GENERATOR);
#elif defined(Py_GIL_DISABLED)
    OFFSET(code.copies, PyCodeObject, co_tlbc);
#endif
#ifdef RETURN_CONST
    FIELD(code.return_const, RETURN_CONST);
#endif
}
#else
static void print_frame(void)
{
    OFFSET(frame.size, PyFrameObject, f_blockstack);
    OFFSET(frame.previous, PyFrameObject, f_back);
    OFFSET(frame.code, PyFrameObject, f_code);
    OFFSET(frame.instruction, PyFrameObject, f_lasti);
    FIELD(frame.instruction_unit, SINCE(10) ? 2 : 1);
#if SINCE(10)
    OFFSET(frame.state, PyFrameObject, f_state);
    FIELD(frame.state_size, 1);
    FIELD(frame.executing, FRAME_EXECUTING);
#elif SINCE(6)
    OFFSET(frame.state, PyFrameObject, f_executing);
    FIELD(frame.state_size, 1);
    FIELD(frame.executing, 1);
#else
    OFFSET(frame.state, PyFrameObject, f_stacktop);
    FIELD(frame.state_size, sizeof(void *));
    FIELD(frame.executing, 0);
#endif
}

static void print_code(void)
{
    OFFSET(code.name, PyCodeObject, co_name);
#if SINCE(10)
    FIELD(code.size, END_OF(PyCodeObject, co_linetable));
    OFFSET(code.line_table, PyCodeObject, co_linetable);
    SYMBOL(code.line_format, PV_LINES_RANGES);
#else
    FIELD(code.size, END_OF(PyCodeObject, co_lnotab));
    OFFSET(code.line_table, PyCodeObject, co_lnotab);
#if SINCE(6)
    SYMBOL(code.line_format, PV_LINES_LNOTAB);
#else
    SYMBOL(code.line_format, PV_LINES_LNOTAB_UNSIGNED);
#endif
#endif
}
#endif

static void print_frame_object(void)
{
    OFFSET(frame_object.line, PyFrameObject, f_lineno);
#if SINCE(11)
    FIELD(frame_object.owner, FRAME_OWNED_BY_FRAME_OBJECT);
    OFFSET(frame_object.data, PyFrameObject, _f_frame_data);
    OFFSET(frame_object.pointer, _PyInterpreterFrame, frame_obj);
#endif
}

static void print_string(void)
{
#if SINCE(6)
    PyASCIIObject string = {.state.kind = 1};
    uint32_t state;
    memcpy(&state, &string.state, sizeof(state));
    OFFSET(string.length, PyASCIIObject, length);
    OFFSET(string.state, PyASCIIObject, state);
    FIELD(string.kind_shift, __builtin_ctz(state));
    FIELD(string.ascii_data, sizeof(PyASCIIObject));
    FIELD(string.compact_data, sizeof(PyCompactUnicodeObject));
#endif
}

static void print_dict(void)
{
#if SINCE(11)
    SYMBOL(dict.format, PV_DICT_KINDS);
    OFFSET(dict.index_size, PyDictKeysObject, dk_log2_index_bytes);
    OFFSET(dict.kind, PyDictKeysObject, dk_kind);
    OFFSET(dict.entry_count, PyDictKeysObject, dk_nentries);
    OFFSET(dict.index, PyDictKeysObject, dk_indices);
    OFFSET(dict.first_value, PyDictValues, values);
    FIELD(instance.managed_flag, Py_TPFLAGS_MANAGED_DICT);
#elif SINCE(6)
    /* No installed header has these keys, which start with five words. */
    SYMBOL(dict.format, PV_DICT_COMPACT);
    FIELD(dict.index_size, 1 * sizeof(void *));
    FIELD(dict.entry_count, 4 * sizeof(void *));
    FIELD(dict.index, 5 * sizeof(void *));
#else
    SYMBOL(dict.format, PV_DICT_TABLE);
    OFFSET(dict.keys, PyDictObject, ma_table);
    OFFSET(dict.mask, PyDictObject, ma_mask);
#endif
#if SINCE(6)
    OFFSET(dict.keys, PyDictObject, ma_keys);
    OFFSET(dict.values, PyDictObject, ma_values);
#endif
#if SINCE(13)
    FIELD(instance.dict_distance, -MANAGED_DICT_OFFSET);
    FIELD(instance.inline_flag, Py_TPFLAGS_INLINE_VALUES);
#elif SINCE(11)
    /* The headers have these only inside inline functions. */
    FIELD(instance.dict_distance, 3 * sizeof(void *));
#if !SINCE(12)
    FIELD(instance.values_distance, 4 * sizeof(void *));
#endif
#endif
}

#define PUBLISHED(name, member)                                                                    \
    printf("        PUBLISHED(" #name ", %zu),\n", offsetof(_Py_DebugOffsets, member))

static void print_published(void)
{
#if SINCE(13)
    puts("    .published = (const struct published_field[]){");
    PUBLISHED(runtime.interpreters, runtime_state.interpreters_head);
    PUBLISHED(interpreter.next, interpreter_state.next);
    PUBLISHED(interpreter.threads, interpreter_state.threads_head);
    PUBLISHED(interpreter.modules, interpreter_state.imports_modules);
    PUBLISHED(gil.pointer, interpreter_state.ceval_gil);
    PUBLISHED(collector.state, interpreter_state.gc);
    PUBLISHED(collector.collecting, gc.collecting);
    PUBLISHED(thread.next, thread_state.next);
    PUBLISHED(thread.interpreter, thread_state.interp);
    PUBLISHED(thread.frame, thread_state.current_frame);
#if SINCE(15)
    PUBLISHED(thread.base_frame, thread_state.base_frame);
#endif
    PUBLISHED(thread.pthread, thread_state.thread_id);
    PUBLISHED(thread.tid, thread_state.native_thread_id);
    PUBLISHED(thread.chunk, thread_state.datastack_chunk);
    PUBLISHED(frame.previous, interpreter_frame.previous);
    PUBLISHED(frame.code, interpreter_frame.executable);
    PUBLISHED(frame.instruction, interpreter_frame.instr_ptr);
    PUBLISHED(frame.size, interpreter_frame.localsplus);
    PUBLISHED(frame.owner, interpreter_frame.owner);
    PUBLISHED(code.filename, code_object.filename);
    PUBLISHED(code.name, code_object.qualname);
    PUBLISHED(code.line_table, code_object.linetable);
    PUBLISHED(code.first_line, code_object.firstlineno);
    PUBLISHED(code.bytecode, code_object.co_code_adaptive);
    PUBLISHED(object.type, pyobject.ob_type);
    puts("        {0},\n    },");
#endif
}

int main(void)
{
    printf("/* CPython %d.%d, as tools/layout/print-layout printed it. */\n", PY_MAJOR_VERSION,
           PY_MINOR_VERSION);
    printf("{\n    .major = %d,\n    .minor = %d,\n", PY_MAJOR_VERSION, PY_MINOR_VERSION);
#ifdef Py_GIL_DISABLED
    puts("    .free_threaded = true,");
#endif
    puts("    .layout = {");
    print_objects();
    print_interpreter();
    print_gil();
    print_collector();
    print_thread();
    print_cframe();
    print_frame();
    print_frame_object();
    print_code();
    OFFSET(code.filename, PyCodeObject, co_filename);
    OFFSET(code.first_line, PyCodeObject, co_firstlineno);
    OFFSET(code.stack_size, PyCodeObject, co_stacksize);
    print_string();
    print_dict();
    puts("    },");
    print_heap_layout();
    print_published();
    print_object_layout();
    puts("},");
    return 0;
}
