/* A table as Go 1.20 makes it, of two functions of 64 bytes from the entry point on. */
    .section .gopclntab, "a"
table:
    .long 0xfffffff1
    .byte 0, 0, 1, 8
    .quad 2, 0, TEXT, names - table, 0, 0, sizes - table, functions - table
names:
    .asciz "main.work", "runtime.goexit"
sizes:
    .byte 0, 2, 8, 16, 48, 15, 8, 0
functions:
    .long 0, work - functions, 64, root - functions, 128, 0
work:
    .long 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0
root:
    .long 64, 10, 0, 0, 1, 0, 0, 0, 0, 0, 0x100
    .section .note.GNU-stack, "", @progbits
