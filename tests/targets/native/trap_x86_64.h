/* Lets a traced program stop itself, and keeps its frames as they are written. */
#pragma once

/* The tracer finds the two numbers in rax and rcx. The nop keeps pc on the trap's own line.
 * This is the long form of int3: the short one is padding, and would end a reading of the code. */
#define TRAP_WITH(first, second) __asm__ volatile(".byte 0xcd, 3; nop" : : "a"(first), "c"(second))
#define TRAP() TRAP_WITH(0, 0)

/* After a call, this keeps it from becoming a jump. */
#define STAY() __asm__ volatile("")

#define FRAME __attribute__((noinline))
