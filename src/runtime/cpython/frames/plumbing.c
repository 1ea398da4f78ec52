#include "runtime/cpython/frames/plumbing.h"

#include <string.h>

#include "base/scope.h"

/* The C API and the core have these prefixes. Built-in functions and methods are static, with names
 * such as builtin_sorted and list_sort_impl, as are the few parts of the interpreter listed after.
 */
static const char *const prefixes[] = {
    "Py",
    "_Py",
    "_TAIL_CALL_",
    "py_trampoline",
    /* Starting a program or a thread, and running code. */
    "pymain_",
    "pyrun_",
    "run_mod",
    "run_eval_code",
    "run_pyc_file",
    "t_bootstrap",
    "thread_run",
    "pythread_wrapper",
    "builtin_exec",
    "builtin_eval",
    "exec_statement",
    "context_run",
    /* Making a call. */
    "call_function",
    "call_method",
    "call_maybe",
    "call_unbound",
    "call_attribute",
    "do_call",
    "ext_do_call",
    "fast_function",
    "function_call",
    "function_code_fastcall",
    "cfunction_",
    "method_vectorcall",
    "method_call",
    "methoddescr_call",
    "instancemethod_call",
    "instance_call",
    "object_vacall",
    "callmethod",
    "vectorcall_",
    "trace_call_function",
    "type_call",
    "type_vectorcall",
    "slot_",
    "wrap_",
    "wrapper_call",
    "wrapperdescr_",
    "property_descr_",
    "partial_call",
    "partial_vectorcall",
    "partial_fastcall",
    /* Resuming a generator. */
    "gen_send",
    "gen_iternext",
    "gen_throw",
    "_gen_throw",
    "coro_wrapper_",
    "async_gen_asend_",
};

bool pv_python_is_plumbing(const char *function)
{
    for (size_t i = 0; i < PV_COUNT(prefixes); i++)
        if (strncmp(function, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}
