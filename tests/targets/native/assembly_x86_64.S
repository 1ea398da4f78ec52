/* Functions as people write them by hand. Most take a function to call. */

#define BEGIN(name) .globl name; .type name, @function; .p2align 4; name:
#define END(name) .size name, . - name

    .text

/* Like a kernel of OpenBLAS: it saves by moves, keeps the old sp in rbx and aligns a new one. */
BEGIN(without_cfi)
    sub $0x18, %rsp
    mov %rbx, (%rsp)
    mov %rbp, 8(%rsp)
    mov %rsp, %rbx
    sub $0x1000, %rsp
    and $-256, %rsp
    mov $2, %ebp
1:  pxor %xmm0, %xmm0
    movaps %xmm0, 16(%rsp)
    dec %ebp
    jnz 1b
    call *%rdi
    mov %rbx, %rsp
    mov (%rsp), %rbx
    mov 8(%rsp), %rbp
    add $0x18, %rsp
    ret
END(without_cfi)

/* Where its CFI puts the return address lies one that would pass any check. */
BEGIN(with_empty_cfi)
    .cfi_startproc
    lea after_call(%rip), %rax
    push %rax
    call *%rdi
    pop %rax
    ret
    .cfi_endproc
END(with_empty_cfi)

BEGIN(with_wrong_cfi)
    .cfi_startproc
    push %rbx
    .cfi_adjust_cfa_offset 8
    push $1
    push $2
    call *%rdi
    add $16, %rsp
    pop %rbx
    .cfi_adjust_cfa_offset -8
    ret
    .cfi_endproc
END(with_wrong_cfi)

/* As in OpenSSL, the old sp is kept on the new stack, where only CFI can find it. */
BEGIN(with_cfi_expression)
    .cfi_startproc
    mov %rsp, %rax
    .cfi_def_cfa_register %rax
    sub $64, %rsp
    and $-64, %rsp
    mov %rax, 8(%rsp)
    .cfi_escape 0x0f, 5, 0x77, 8, 0x06, 0x23, 8 /* CFA = *(rsp + 8) + 8 */
    call *%rdi
after_call:
    mov 8(%rsp), %rsp
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc
END(with_cfi_expression)

/* Its return address is replaced by one of code that follows no call. */
BEGIN(with_false_caller)
    .cfi_startproc
    lea 1f(%rip), %rax
    mov %rax, (%rsp)
    int3
    .fill 16, 1, 0x90
1:  ret
    .cfi_endproc
END(with_false_caller)

/* To be copied out of the file. It keeps a frame pointer, and its exit is too far off to find. */
    .globl generated_code, generated_code_end
generated_code:
    push %rbp
    mov %rsp, %rbp
    sub $32, %rsp
    call *%rdi
    .fill 64, 1, 0x90
    leave
    ret
generated_code_end:

    .section .note.GNU-stack, "", @progbits
