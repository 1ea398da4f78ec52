/* Functions as people write them by hand. Most take a function to call. */

#define BEGIN(name) .globl name; .type name, %function; .p2align 4; name:
#define END(name) .size name, . - name

    .text

/* Like a kernel of OpenBLAS: it saves by stores, keeps the old sp in x19 and aligns a new one. */
BEGIN(without_cfi)
    sub sp, sp, #48
    stp d8, d9, [sp]
    stp x19, x29, [sp, #16]
    str x30, [sp, #32]
    mov x19, sp
    sub x1, sp, #1, lsl #12
    and sp, x1, #-256
    mov x29, #2
1:  movi v8.16b, #0
    str q8, [sp, #16]
    subs x29, x29, #1
    b.ne 1b
    blr x0
    mov sp, x19
    ldp d8, d9, [sp]
    ldp x19, x29, [sp, #16]
    ldr x30, [sp, #32]
    add sp, sp, #48
    ret
END(without_cfi)

/* Where its CFI puts the return address lies one that would pass any check. */
BEGIN(with_empty_cfi)
    .cfi_startproc
    str x30, [sp, #-16]!
    adr x30, after_call
    blr x0
    ldr x30, [sp], #16
    ret
    .cfi_endproc
END(with_empty_cfi)

BEGIN(with_wrong_cfi)
    .cfi_startproc
    stp x29, x30, [sp, #-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    stp xzr, xzr, [sp, #-16]!
    blr x0
    add sp, sp, #16
    ldp x29, x30, [sp], #16
    .cfi_def_cfa_offset 0
    .cfi_restore x29
    .cfi_restore x30
    ret
    .cfi_endproc
END(with_wrong_cfi)

/* The old sp is kept on the new stack, where only CFI can find it. */
BEGIN(with_cfi_expression)
    .cfi_startproc
    str x30, [sp, #-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x30, -16
    mov x1, sp
    .cfi_def_cfa_register x1
    sub x2, sp, #64
    and sp, x2, #-64
    str x1, [sp, #8]
    .cfi_escape 0x0f, 5, 0x8f, 8, 0x06, 0x23, 16 /* CFA = *(sp + 8) + 16 */
    blr x0
after_call:
    ldr x1, [sp, #8]
    mov sp, x1
    .cfi_def_cfa sp, 16
    ldr x30, [sp], #16
    .cfi_def_cfa_offset 0
    .cfi_restore x30
    ret
    .cfi_endproc
END(with_cfi_expression)

/* Its return address is replaced by one of code that follows no call. */
BEGIN(with_false_caller)
    .cfi_startproc
    adr x30, 1f
    mrs xzr, sctlr_el1
    .fill 4, 4, 0xd503201f
1:  ret
    .cfi_endproc
END(with_false_caller)

/* To be copied out of the file. It keeps a frame pointer, and its exit is too far off to find. */
    .globl generated_code, generated_code_end
generated_code:
    stp x29, x30, [sp, #-16]!
    mov x29, sp
    sub sp, sp, #32
    blr x0
    .fill 64, 4, 0xd503201f
    mov sp, x29
    ldp x29, x30, [sp], #16
    ret
generated_code_end:

    .section .note.GNU-stack, "", %progbits
