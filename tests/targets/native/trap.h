/* Lets a traced program stop itself, and keeps its frames as they are written. */
#pragma once

/* The tracer finds the two numbers in DWARF's registers 0 and 2. The nop keeps pc on the trap's own
 * line. The usual traps are not used, as they would end a reading of the code. */
#if defined(__aarch64__)
/* It reads a register that only the kernel may. The tracer has to step over it. */
#define TRAP_WITH(first, second)                                                                   \
    __asm__ volatile("mov w0, %w0; mov w2, %w1; mrs xzr, sctlr_el1; nop"                           \
                     :                                                                             \
                     : "r"(first), "r"(second)                                                     \
                     : "x0", "x2")
#else
#define TRAP_WITH(first, second) __asm__ volatile(".byte 0xcd, 3; nop" : : "a"(first), "c"(second))
#endif
#define TRAP() TRAP_WITH(0, 0)

/* After a call, this keeps it from becoming a jump. */
#define STAY() __asm__ volatile("")

#define FRAME __attribute__((noinline))
