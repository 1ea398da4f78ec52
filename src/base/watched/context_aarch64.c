#include "base/watched/context.h"

/* An unwinder is told that the stack ends at the switch. */
// clang-format off
__asm__(
    ".pushsection .text\n"
    ".balign 4\n"
    ".globl pv_context_call, pv_context_resume, pv_context_syscall\n"

    ".type pv_context_call, %function\n"
    "pv_context_call:\n"
    "    .cfi_startproc\n"
    "    .cfi_undefined x30\n"
    "    stp x29, x30, [sp, -160]!\n"
    "    stp x19, x20, [sp, 16]; stp x21, x22, [sp, 32]; stp x23, x24, [sp, 48]\n"
    "    stp x25, x26, [sp, 64]; stp x27, x28, [sp, 80]\n"
    "    stp d8, d9, [sp, 96]; stp d10, d11, [sp, 112]\n"
    "    stp d12, d13, [sp, 128]; stp d14, d15, [sp, 144]\n"
    "    mov x19, sp\n"
    "    str x19, [x3]\n"
    "    mov sp, x2\n"
    "    blr x1\n"
    "    mov x0, x19\n"
    "pv_context_resume:\n"
    "    mov sp, x0\n"
    "    ldp x19, x20, [sp, 16]; ldp x21, x22, [sp, 32]; ldp x23, x24, [sp, 48]\n"
    "    ldp x25, x26, [sp, 64]; ldp x27, x28, [sp, 80]\n"
    "    ldp d8, d9, [sp, 96]; ldp d10, d11, [sp, 112]\n"
    "    ldp d12, d13, [sp, 128]; ldp d14, d15, [sp, 144]\n"
    "    ldp x29, x30, [sp], 160\n"
    "    ret\n"
    "    .cfi_endproc\n"
    ".size pv_context_call, . - pv_context_call\n"

    ".type pv_context_syscall, %function\n"
    "pv_context_syscall:\n"
    "    .cfi_startproc\n"
    "    mov x8, x6\n"
    "    svc 0\n"
    "    ret\n"
    "    .cfi_endproc\n"
    ".size pv_context_syscall, . - pv_context_syscall\n"
    ".popsection\n");
// clang-format on
