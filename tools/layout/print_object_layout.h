/* The part of print_layout.c that prints a struct pv_object_layout. */
#if SINCE(8)
#include <structmember.h>

static void print_headers(void)
{
#ifndef Py_GIL_DISABLED
    FIELD(header.gc_size, sizeof(PyGC_Head));
    FIELD(header.has_flags, SINCE(14));
#elif SINCE(14)
    _Static_assert(_Py_REF_DEFERRED == INT64_MAX / 8, "heap/identify.c has this value");
#endif
#if SINCE(12)
    FIELD(header.managed_flags, Py_TPFLAGS_PREHEADER);
#elif SINCE(11)
    FIELD(header.managed_flags, Py_TPFLAGS_MANAGED_DICT);
#endif
    OFFSET(class.item_size, PyTypeObject, tp_itemsize);
    OFFSET(class.dict, PyTypeObject, tp_dict);
    OFFSET(class.members, PyTypeObject, tp_members);
    OFFSET(class.weak_list_offset, PyTypeObject, tp_weaklistoffset);
    OFFSET(class.qualified_name, PyHeapTypeObject, ht_qualname);
    OFFSET(class.keys, PyHeapTypeObject, ht_cached_keys);
    FIELD(member.size, sizeof(PyMemberDef));
    OFFSET(member.type, PyMemberDef, type);
    OFFSET(member.offset, PyMemberDef, offset);
}

static void print_sizes(void)
{
    FIELD(unicode.full_size, sizeof(PyUnicodeObject));
    OFFSET(unicode.utf8, PyCompactUnicodeObject, utf8);
    OFFSET(unicode.utf8_length, PyCompactUnicodeObject, utf8_length);
#if !SINCE(12)
    OFFSET(unicode.wide, PyASCIIObject, wstr);
    OFFSET(unicode.wide_length, PyCompactUnicodeObject, wstr_length);
#endif
    FIELD(number.least_digits, SINCE(11));
    OFFSET(byte_buffer.capacity, PyByteArrayObject, ob_alloc);
#if SINCE(15)
    OFFSET(byte_buffer.bytes, PyByteArrayObject, ob_bytes_object);
#endif
#if SINCE(11)
    OFFSET(keys.usable, PyDictKeysObject, dk_usable);
    OFFSET(keys.log2_size, PyDictKeysObject, dk_log2_size);
#else
    FIELD(keys.usable, 3 * sizeof(void *));
#endif
#if SINCE(13)
    OFFSET(values.capacity, PyDictValues, capacity);
    OFFSET(values.valid, PyDictValues, valid);
#endif
    OFFSET(set_object.small_table, PySetObject, smalltable);
}

static void print_references(void)
{
    OFFSET(callable.globals, PyFunctionObject, func_globals);
    OFFSET(callable.defaults, PyFunctionObject, func_defaults);
    OFFSET(callable.keyword_defaults, PyFunctionObject, func_kwdefaults);
    OFFSET(exception.arguments, PyBaseExceptionObject, args);
    OFFSET(exception.traceback, PyBaseExceptionObject, traceback);
    OFFSET(exception.context, PyBaseExceptionObject, context);
    OFFSET(exception.cause, PyBaseExceptionObject, cause);
    OFFSET(weak_reference.callback, PyWeakReference, wr_callback);
    OFFSET(code_object.extra, PyCodeObject, co_extra);
#if SINCE(12)
    OFFSET(code_object.cache, PyCodeObject, _co_cached);
    FIELD(code_object.cache_size, sizeof(_PyCoCached));
#endif
#if SINCE(11)
    OFFSET(scope.globals, _PyInterpreterFrame, f_globals);
    OFFSET(scope.locals, _PyInterpreterFrame, f_locals);
#else
    OFFSET(code_object.cell_arguments, PyCodeObject, co_cell2arg);
    OFFSET(scope.globals, PyFrameObject, f_globals);
    OFFSET(scope.locals, PyFrameObject, f_locals);
    OFFSET(scope.value_stack, PyFrameObject, f_valuestack);
#endif
#if SINCE(12)
    OFFSET(scope.function, _PyInterpreterFrame, f_funcobj);
#elif SINCE(11)
    OFFSET(scope.function, _PyInterpreterFrame, f_func);
#endif
}

static void print_mimalloc(void)
{
#ifdef WITH_MIMALLOC
    FIELD(mimalloc.segment_size, MI_SEGMENT_SIZE);
    FIELD(mimalloc.slice_size, MI_SEGMENT_SLICE_SIZE);
    OFFSET(mimalloc.size, mi_segment_t, segment_size);
    OFFSET(mimalloc.used_pages, mi_segment_t, used);
    OFFSET(mimalloc.slice_count, mi_segment_t, segment_slices);
    OFFSET(mimalloc.entry_count, mi_segment_t, slice_entries);
    OFFSET(mimalloc.slices, mi_segment_t, slices);
    FIELD(mimalloc.page_size, sizeof(mi_page_t));
    OFFSET(mimalloc.capacity, mi_page_t, capacity);
    OFFSET(mimalloc.block_size, mi_page_t, xblock_size);
    OFFSET(mimalloc.free, mi_page_t, free);
    OFFSET(mimalloc.local_free, mi_page_t, local_free);
    OFFSET(mimalloc.thread_free, mi_page_t, xthread_free);
#endif
#ifdef Py_GIL_DISABLED
    _Static_assert(_Py_MIMALLOC_HEAP_MEM == 0, "");
    static const mi_page_t page = {.tag = 15};
    const uint8_t *byte = (const uint8_t *)&page;
    while (!*byte)
        byte++;
    FIELD(mimalloc.tag, byte - (const uint8_t *)&page);
    FIELD(mimalloc.tag_mask, *byte);
#endif
}
#endif

static void print_object_layout(void)
{
#if SINCE(8)
    puts("    .object_layout = {");
    print_headers();
    print_sizes();
    print_references();
    print_mimalloc();
    puts("    },");
#endif
}
