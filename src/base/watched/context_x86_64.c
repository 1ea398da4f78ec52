#include "base/watched/context.h"

/* An unwinder is told that the stack ends at the switch. */
// clang-format off
__asm__(
    ".pushsection .text\n"
    ".globl pv_context_call, pv_context_resume, pv_context_syscall\n"

    ".type pv_context_call, @function\n"
    "pv_context_call:\n"
    "    .cfi_startproc\n"
    "    .cfi_undefined rip\n"
    "    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
    "    mov %rsp, (%rcx)\n"
    "    mov %rsp, %rbx\n"
    "    mov %rdx, %rsp\n"
    "    call *%rsi\n"
    "    mov %rbx, %rdi\n"
    "pv_context_resume:\n"
    "    mov %rdi, %rsp\n"
    "    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
    "    ret\n"
    "    .cfi_endproc\n"
    ".size pv_context_call, . - pv_context_call\n"

    ".type pv_context_syscall, @function\n"
    "pv_context_syscall:\n"
    "    .cfi_startproc\n"
    "    mov %rcx, %r10\n"
    "    mov 8(%rsp), %rax\n"
    "    syscall\n"
    "    ret\n"
    "    .cfi_endproc\n"
    ".size pv_context_syscall, . - pv_context_syscall\n"
    ".popsection\n");
// clang-format on
