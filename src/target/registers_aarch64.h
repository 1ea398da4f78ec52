/* The DWARF register numbers of aarch64, from Arm's AADWARF64. */
#pragma once

enum {
    PV_REGISTER_X0 = 0,
    PV_REGISTER_X8 = 8,
    PV_REGISTER_X16 = 16,
    PV_REGISTER_X17 = 17,
    PV_REGISTER_X19 = 19,
    PV_REGISTER_FP = 29,
    PV_REGISTER_LR = 30,
    PV_REGISTER_SP = 31,
    PV_REGISTER_PC = 32,
    PV_REGISTER_COUNT,
    PV_REGISTER_ARGUMENT = PV_REGISTER_X0, /* a system call's first */
    PV_REGISTER_RESULT = PV_REGISTER_X0,
};

/* How far below the thread pointer a thread's pthread_t may lie. The distance is the size of libc's
 * struct pthread, which differs by release. The rest of this range is the thread's own stack. */
#define PV_PTHREAD_MAX_OFFSET 2560

/* The instruction that makes a system call. */
#define PV_SYSTEM_CALL_CODE "\x01\x00\x00\xd4"
