/* Where one release series of CRuby keeps what is read of it. BPF programs include this header.
 *
 * A member is an offset in bytes unless it says otherwise, and 0 where the series lacks the field.
 * tools/layout/print-ruby-layout prints them, and detect.c adds those that are marked as found. */
#pragma once

#include <linux/types.h>

struct pv_ruby_layout {
    struct {
        __u16 ractors, main_thread, shapes;
    } vm;
    struct {
        __u16 link, threads; /* found: its place in the VM's list, and the head of its own */
        __u16 gvl_owner;     /* from `threads` */
    } ractor;
    struct {
        __u16 ractor, vm, context;
        __u16 native; /* without it, a thread has the members of `native` itself */
        __u16 queue;  /* its place among those that wait for the GVL */
        /* Patch releases and libcs move these, all by the same amount, which is found. */
        __u16 status, blocking_region, group, name;
    } thread;
    struct {
        __u16 pthread, tid, condition;
    } native;
    struct {
        __u16 stack, stack_size, frame, tag, thread;
    } context;
    struct {
        __u16 size, pc, sp, iseq, environment, jit_return;
    } frame;
    struct {
        __u16 definition, owner;
    } method;
    struct {
        __u16 code, id, serial;
    } definition;
    struct {
        __u16 body;
        /* In the body. `method` is the last, and leads to the iseq that a block is part of. */
        __u16 length, instructions, path, label, first_line, lines, line_count, ranks, method;
        __u16 first_line_is_tagged, line_size;
    } iseq;
    struct {
        __u16 embedded;
        __u16 length_shift, length_mask; /* where the flags hold an embedded string's length */
    } string;
    struct {
        __u16 length_mask; /* likewise */
    } array;
    /* A class has its path and its attached object as members, or else as instance variables. Those
     * are in an array that its shape describes, or else in a table in its extension. */
    struct {
        __u16 singleton_flag;
        __u16 path, attached;
        __u16 extension, variables;
        __u16 path_serial, attached_serial; /* found: of those variables' names */
    } class;
    struct {
        __u16 size, name, count, parent;
    } shape;
    struct {
        __u16 count, entries;
    } table;
    __u16 last_operator; /* an ID up to this is its own serial number */
};
