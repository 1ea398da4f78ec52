/* The part of print_layout.c that prints a struct pv_heap_layout. */
#if !SINCE(11)
#include <longintrepr.h>
#endif

#include "print_control.h"

static void print_numbers(void)
{
    FIELD(any.body, sizeof(PyObject));
#ifdef Py_GIL_DISABLED
    OFFSET(any.local_count, PyObject, ob_ref_local);
    OFFSET(any.shared_count, PyObject, ob_ref_shared);
#endif
    OFFSET(any.base_type, PyTypeObject, tp_base);
    OFFSET(any.members, PyTypeObject, tp_members);
#if SINCE(12)
    OFFSET(integer.digits, PyLongObject, long_value.ob_digit);
    FIELD(integer.tag_bits, _PyLong_NON_SIZE_BITS);
#else
    OFFSET(integer.digits, PyLongObject, ob_digit);
#endif
}

static void print_containers(void)
{
    OFFSET(tuple.items, PyTupleObject, ob_item);
    OFFSET(list.items, PyListObject, ob_item);
    OFFSET(list.capacity, PyListObject, allocated);
#if SINCE(6)
    OFFSET(bytearray.data, PyByteArrayObject, ob_start);
#else
    OFFSET(bytearray.data, PyByteArrayObject, ob_bytes);
#endif
    OFFSET(dict.used, PyDictObject, ma_used);
    OFFSET(set.used, PySetObject, used);
    OFFSET(set.mask, PySetObject, mask);
    OFFSET(set.table, PySetObject, table);
    OFFSET(set.key, setentry, key);
}

static void print_variables(void)
{
    OFFSET(variables.flags, PyCodeObject, co_flags);
    OFFSET(variables.global_names, PyCodeObject, co_names);
    OFFSET(variables.positional_count, PyCodeObject, co_argcount);
#if SINCE(6)
    OFFSET(variables.keyword_count, PyCodeObject, co_kwonlyargcount);
#endif
#if SINCE(11)
    OFFSET(variables.names, PyCodeObject, co_localsplusnames);
    OFFSET(variables.kinds, PyCodeObject, co_localspluskinds);
#else
    OFFSET(variables.names, PyCodeObject, co_varnames);
    OFFSET(variables.cell_names, PyCodeObject, co_cellvars);
    OFFSET(variables.free_names, PyCodeObject, co_freevars);
    OFFSET(variables.slots, PyFrameObject, f_localsplus);
#endif
}

static void print_generator(void)
{
#if SINCE(11)
    OFFSET(generator.frame, PyGenObject, gi_iframe);
    OFFSET(frame_object.frame, PyFrameObject, f_frame);
#elif SINCE(8)
    OFFSET(generator.frame, PyGenObject, gi_frame);
    OFFSET(generator.bytecode, PyCodeObject, co_code);
    FIELD(generator.yield_from, YIELD_FROM);
#endif
#if SINCE(14)
    OFFSET(generator.stack_pointer, _PyInterpreterFrame, stackpointer);
#elif SINCE(11)
    OFFSET(generator.stack_index, _PyInterpreterFrame, stacktop);
#elif SINCE(10)
    OFFSET(generator.stack_pointer, PyFrameObject, f_valuestack);
    OFFSET(generator.stack_index, PyFrameObject, f_stackdepth);
#elif SINCE(8)
    OFFSET(generator.stack_pointer, PyFrameObject, f_stacktop);
#endif
#if SINCE(13)
    FIELD(generator.delegating_states, FRAME_EXECUTING - FRAME_SUSPENDED_YIELD_FROM);
#endif
}

/* No header has asyncio's structs, or says what SEND keeps on the stack. */
static void print_tasks(void)
{
#if SINCE(8)
    OFFSET(function.code, PyFunctionObject, func_code);
    OFFSET(function.closure, PyFunctionObject, func_closure);
    FIELD(generator.awaited_depth, SINCE(15) ? 2 : 1);
    printf("        .task.registry = \"%s\",\n", SINCE(12) ? "_scheduled_tasks" : "_all_tasks");
    FIELD(task.gap, SINCE(13) ? sizeof(void *) : 0);
    FIELD(task.is_linked, SINCE(14));
    OFFSET(context.current, PyThreadState, context);
#if SINCE(14)
    FIELD(context.is_entered_by_threads, 1);
    /* Patch releases move it by a word. */
    FIELD(task.running, offsetof(_PyThreadStateImpl, asyncio_running_task) & ~31UL);
#endif
    FIELD(collector.is_shared, !SINCE(9));
#endif
}

static void print_heap_layout(void)
{
    puts("    .heap_layout = {");
    print_numbers();
    print_containers();
    print_variables();
    print_generator();
    print_tasks();
    print_control();
    puts("    },");
}
