/* What a change of task needs of each CPU. ucontext.h would cost two system calls a switch. */
#pragma once

/* Saves the caller's registers on its stack, and that place in `*caller`. Then it calls
 * run(argument) on the stack that ends at `stack_end`, and returns when that does. */
void pv_context_call(void *argument, void (*run)(void *), void *stack_end, void **caller);

/* Returns from that pv_context_call() instead, on whichever task calls this. */
__attribute__((noreturn)) void pv_context_resume(void *caller);

/* Gives the kernel's result, and leaves errno alone. */
long pv_context_syscall(long a, long b, long c, long d, long e, long f, long number);
