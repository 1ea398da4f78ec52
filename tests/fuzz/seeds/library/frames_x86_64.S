/* A little of each way in which code shows its frame. */
    .file "frames.S" /* or the symbols would have the name of a temporary file */
    .text
    .globl start, after_call
start:
    .cfi_startproc
    mov counter(%rip), %rax
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    .cfi_remember_state
    call *%rdi
after_call:
    /* CFA = rsp + ((rip & 15) >= 11) * 8 + 16, as in a PLT; rbx is at *(rsp + 8) - 1 */
    .cfi_escape 0x0f, 13, 0x77, 16, 0x80, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x33, 0x24, 0x22, 0x12, 0x13
    .cfi_escape 0x10, 3, 10, 0x77, 8, 0x06, 0x31, 0x12, 0x28, 1, 0, 0x96, 0x1c
    .cfi_register %r12, %r13
    pop %rbp
    .cfi_restore_state
    ret
    .cfi_endproc

    endbr64
    push %rbp
    mov %rsp, %rbp
    sub $0x18, %rsp
    mov %rbx, (%rsp)
    and $-32, %rsp
1:  pause
    vaddps 8(%rsp,%rax,4), %ymm1, %ymm2
    vpxorq %zmm1, %zmm2, %zmm3
    pshufb %xmm0, %xmm1
    rdtsc
    dec %ecx
    jnz 1b
    call start
    lea -24(%rbp), %rsp
    leave
    ret

    .cfi_startproc
    .cfi_signal_frame
    .cfi_escape 0x0f, 3, 0x77, 16, 0x06
    nop
    .cfi_endproc
    mov $15, %rax
    syscall

    xor %ebp, %ebp
    pop %rdi
    call *%rax
    hlt

    .cfi_startproc
    .cfi_undefined %rip
    mov $24, %eax
    syscall
    jmp *counter(%rip)
    .cfi_endproc

    .data
counter: .quad 0
    .section .note.GNU-stack, "", @progbits
