/* The part of print_layout.c that prints a struct pv_heap_layout. */
#if !SINCE(11)
#include <longintrepr.h>
#endif

static void print_numbers(void)
{
    FIELD(any.body, sizeof(PyObject));
#ifdef Py_GIL_DISABLED
    OFFSET(any.local_count, PyObject, ob_ref_local);
    OFFSET(any.shared_count, PyObject, ob_ref_shared);
#endif
    OFFSET(any.base_type, PyTypeObject, tp_base);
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

static void print_heap_layout(void)
{
    puts("    .heap_layout = {");
    print_numbers();
    print_containers();
    print_variables();
    puts("    },");
}
