/* Prints the members of a `struct pv_ruby_layout` for the headers that it is compiled against, each
 * with its value. print-ruby-layout runs it for both sizes that a pthread_mutex_t has. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stddef.h>
#include <stdio.h>

typedef struct {
    long words[MUTEX_SIZE / sizeof(long)];
} sized_mutex;
#define pthread_mutex_t sized_mutex

#include "vm_core.h"

#include "internal/class.h"
#include "iseq.h"
#include "ractor_core.h"
#include "ruby/version.h"

#define SERIES (RUBY_API_VERSION_MAJOR * 100 + RUBY_API_VERSION_MINOR)

#define VALUE_OF(name, value) printf(".%s %lu\n", #name, (unsigned long)(value))
#define OFFSET(name, type, member) VALUE_OF(name, offsetof(type, member))

typedef struct rb_iseq_constant_body body;

/* What decode/ takes to be the same in every series. */
_Static_assert(RUBY_T_MASK == 0x1f && RUBY_T_CLASS == 2 && RUBY_T_MODULE == 3 &&
                   RUBY_T_STRING == 5 && RUBY_T_ARRAY == 7 && RUBY_T_IMEMO == 0x1a &&
                   RUBY_T_MOVED == 0x1e && RUBY_FL_USHIFT == 12,
               "types");
_Static_assert(imemo_svar == 2 && imemo_ment == 6 && imemo_iseq == 7 && IMEMO_MASK == 15, "memos");
_Static_assert(RSTRING_NOEMBED == 1 << 13 && RARRAY_EMBED_FLAG == 1 << 13 &&
                   RARRAY_EMBED_LEN_SHIFT == 15 && offsetof(struct RArray, as.ary) == 16 &&
                   offsetof(struct RArray, as.heap.len) == 16 &&
                   offsetof(struct RArray, as.heap.ptr) == 32 &&
                   offsetof(struct RString, as.heap.ptr) == 24,
               "strings and arrays");
_Static_assert(VM_FRAME_MAGIC_MASK == 0x7fff0001 && VM_FRAME_MAGIC_METHOD == 0x11110001 &&
                   VM_FRAME_MAGIC_BLOCK == 0x22220001 && VM_FRAME_MAGIC_CLASS == 0x33330001 &&
                   VM_FRAME_MAGIC_TOP == 0x44440001 && VM_FRAME_MAGIC_CFUNC == 0x55550001 &&
                   VM_FRAME_MAGIC_IFUNC == 0x66660001 && VM_FRAME_MAGIC_EVAL == 0x77770001 &&
                   VM_FRAME_MAGIC_RESCUE == 0x78880001 && VM_FRAME_MAGIC_DUMMY == 0x79990001 &&
                   VM_FRAME_FLAG_FINISH == 0x20 && VM_ENV_FLAG_LOCAL == 2 &&
                   VM_ENV_DATA_INDEX_ME_CREF == -2 && VM_ENV_DATA_INDEX_SPECVAL == -1,
               "environments");
_Static_assert(VM_METHOD_TYPE_ISEQ == 0 && VM_METHOD_TYPE_MINIMUM_BITS == 4 &&
                   THREAD_RUNNABLE == 0 && offsetof(struct vm_svar, cref_or_me) == 8 &&
                   offsetof(rb_thread_t, lt_node) == 0 && RUBY_ID_SCOPE_SHIFT == 4 &&
                   VM_INSN_INFO_TABLE_IMPL == 2,
               "the rest");

static void print_threads(void)
{
    OFFSET(vm.ractors, rb_vm_t, ractor.set);
    OFFSET(vm.main_thread, rb_vm_t, ractor.main_thread);
    OFFSET(thread.ractor, rb_thread_t, ractor);
    OFFSET(thread.vm, rb_thread_t, vm);
    OFFSET(thread.context, rb_thread_t, ec);
    OFFSET(thread.group, rb_thread_t, thgroup);
    OFFSET(thread.name, rb_thread_t, name);
    size_t list = offsetof(rb_ractor_t, threads.set);
#if SERIES == 301
    VALUE_OF(ractor.gvl_owner, offsetof(rb_ractor_t, threads.gvl.owner) - list);
    OFFSET(thread.queue, rb_thread_t, native_thread_data.node.gvl);
    OFFSET(native.pthread, rb_thread_t, thread_id);
    OFFSET(native.tid, rb_thread_t, tid);
    OFFSET(native.condition, rb_thread_t, native_thread_data.cond);
#else
    VALUE_OF(ractor.gvl_owner, offsetof(rb_ractor_t, threads.sched.running) - list);
    OFFSET(thread.queue, rb_thread_t, sched.node.readyq);
    OFFSET(thread.native, rb_thread_t, nt);
    OFFSET(native.pthread, struct rb_native_thread, thread_id);
    OFFSET(native.tid, struct rb_native_thread, tid);
    OFFSET(native.condition, struct rb_native_thread, cond);
#endif
#if SERIES >= 303
    /* A bit field, which has no offset. */
    rb_thread_t thread = {.status = THREAD_STOPPED};
    VALUE_OF(thread.status,
             (char *)memchr(&thread, THREAD_STOPPED, sizeof(thread)) - (char *)&thread);
    OFFSET(thread.blocking_region, rb_thread_t, blocking_region_buffer);
#endif
    OFFSET(context.stack, rb_execution_context_t, vm_stack);
    OFFSET(context.stack_size, rb_execution_context_t, vm_stack_size);
    OFFSET(context.frame, rb_execution_context_t, cfp);
    OFFSET(context.tag, rb_execution_context_t, tag);
    OFFSET(context.thread, rb_execution_context_t, thread_ptr);
}

static void print_code(void)
{
    VALUE_OF(frame.size, sizeof(rb_control_frame_t));
    OFFSET(frame.pc, rb_control_frame_t, pc);
    OFFSET(frame.sp, rb_control_frame_t, sp);
    OFFSET(frame.iseq, rb_control_frame_t, iseq);
    OFFSET(frame.environment, rb_control_frame_t, ep);
    OFFSET(frame.jit_return, rb_control_frame_t, jit_return);
    OFFSET(method.definition, rb_callable_method_entry_t, def);
    OFFSET(method.owner, rb_callable_method_entry_t, owner);
    OFFSET(definition.code, rb_method_definition_t, body);
    OFFSET(definition.id, rb_method_definition_t, original_id);
    OFFSET(definition.serial, rb_method_definition_t, method_serial);
    OFFSET(iseq.body, rb_iseq_t, body);
    OFFSET(iseq.length, body, iseq_size);
    OFFSET(iseq.instructions, body, iseq_encoded);
    OFFSET(iseq.path, body, location.pathobj);
    OFFSET(iseq.label, body, location.label);
    OFFSET(iseq.first_line, body, location.first_lineno);
    VALUE_OF(iseq.first_line_is_tagged,
             sizeof(((body *)0)->location.first_lineno) == sizeof(VALUE));
    OFFSET(iseq.lines, body, insns_info.body);
    OFFSET(iseq.line_count, body, insns_info.size);
    OFFSET(iseq.ranks, body, insns_info.succ_index_table);
    OFFSET(iseq.method, body, local_iseq);
    VALUE_OF(iseq.line_size, sizeof(struct iseq_insn_info_entry));
}

static void print_objects(void)
{
    VALUE_OF(last_operator, tLAST_OP_ID);
    VALUE_OF(array.length_mask, RARRAY_EMBED_LEN_MASK >> RARRAY_EMBED_LEN_SHIFT);
    OFFSET(string.embedded, struct RString, as.embed.ary);
#if SERIES == 301
    VALUE_OF(string.length_shift, RSTRING_EMBED_LEN_SHIFT);
    VALUE_OF(string.length_mask, RSTRING_EMBED_LEN_MASK >> RSTRING_EMBED_LEN_SHIFT);
#endif
    VALUE_OF(class.singleton_flag, RUBY_FL_SINGLETON);
#if SERIES == 301
    OFFSET(class.extension, struct RClass, ptr);
    OFFSET(class.variables, rb_classext_t, iv_tbl);
    OFFSET(table.count, st_table, entries_bound);
    OFFSET(table.entries, st_table, entries);
#elif SERIES == 302
    VALUE_OF(class.variables, sizeof(struct RClass) + offsetof(rb_classext_t, iv_ptr));
    OFFSET(vm.shapes, rb_vm_t, shape_list);
    VALUE_OF(shape.size, sizeof(rb_shape_t));
    OFFSET(shape.name, rb_shape_t, edge_name);
    OFFSET(shape.count, rb_shape_t, next_iv_index);
    OFFSET(shape.parent, rb_shape_t, parent_id);
#else
    OFFSET(class.path, struct RClass_and_rb_classext_t, classext.classpath);
    OFFSET(class.attached, struct RClass_and_rb_classext_t,
           classext.as.singleton_class.attached_object);
#endif
}

int main(void)
{
    print_threads();
    print_code();
    print_objects();
    return 0;
}
