/* The DWARF register numbers of x86-64, from its System V ABI. */
#pragma once

enum {
    PV_REGISTER_RAX,
    PV_REGISTER_RDX,
    PV_REGISTER_RCX,
    PV_REGISTER_RBX,
    PV_REGISTER_RSI,
    PV_REGISTER_RDI,
    PV_REGISTER_RBP,
    PV_REGISTER_RSP,
    PV_REGISTER_R8,
    PV_REGISTER_R9,
    PV_REGISTER_R10,
    PV_REGISTER_R11,
    PV_REGISTER_R12,
    PV_REGISTER_R13,
    PV_REGISTER_R14,
    PV_REGISTER_R15,
    PV_REGISTER_RIP,
    PV_REGISTER_COUNT,

    /* The names that every CPU has. */
    PV_REGISTER_FP = PV_REGISTER_RBP,
    PV_REGISTER_SP = PV_REGISTER_RSP,
    PV_REGISTER_PC = PV_REGISTER_RIP,
    PV_REGISTER_ARGUMENT = PV_REGISTER_RDI, /* a system call's first */
    PV_REGISTER_RESULT = PV_REGISTER_RAX,
};

/* The instruction that makes a system call. */
#define PV_SYSTEM_CALL_CODE "\x0f\x05"

/* How far below the thread pointer a thread's pthread_t may lie. Here the two are the same. */
#define PV_PTHREAD_MAX_OFFSET 0
