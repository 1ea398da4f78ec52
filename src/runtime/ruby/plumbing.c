#include "runtime/ruby/plumbing.h"

#include "base/text.h"

static const char *const prefixes[] = {
    "vm_",
    "rb_vm_",
    "rb_ec_",
    "jit_exec",
    "mjit_exec",
    /* Starting a program, a thread or a fiber, and running code. */
    "ruby_run_node",
    "ruby_exec_node",
    "rb_main",
    "thread_start_func",
    "thread_do_start",
    "call_thread_start_func",
    "nt_start_func",
    "co_start",
    "fiber_entry",
    "rb_fiber_start",
    "rb_iseq_eval",
    "load_iseq_eval",
    "eval_",
    "yield_under",
    /* Making a call. */
    "call_cfunc_",
    "ractor_safe_call_cfunc_",
    "builtin_inline_",
    "invoke_",
    "rb_call",
    "rb_funcall",
    "rb_check_funcall",
    "check_funcall",
    "send_internal",
    "rb_method_call",
    "call_method_data",
    "rb_proc_call",
    "rb_yield",
    "rb_block_call",
    "rb_iterate",
    "iterate_method",
    "loop_i",
    "catch_i",
    /* Guarding one. */
    "rb_ensure",
    "rb_protect",
    "rb_rescue",
    "rb_vrescue",
    "rb_catch",
    "exec_recursive",
    "rb_exec_recursive",
    "rb_nogvl",
    "rb_thread_call_with",
    "rb_thread_io_blocking_",
};

bool pv_ruby_is_plumbing(const char *function)
{
    for (const char *const *prefix = prefixes; prefix < prefixes + PV_COUNT(prefixes); prefix++)
        if (pv_after_prefix(function, *prefix))
            return true;
    return false;
}
