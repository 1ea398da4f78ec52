/* The registers that a perf sample is asked for, in the order in which it gives them. */
#pragma once

#include <asm/perf_regs.h>

#include "target/registers.h"

static const struct pv_perf_register {
    unsigned bit, number;
} pv_perf_registers[PV_REGISTER_COUNT] = {
    {PERF_REG_X86_AX, PV_REGISTER_RAX},  {PERF_REG_X86_BX, PV_REGISTER_RBX},
    {PERF_REG_X86_CX, PV_REGISTER_RCX},  {PERF_REG_X86_DX, PV_REGISTER_RDX},
    {PERF_REG_X86_SI, PV_REGISTER_RSI},  {PERF_REG_X86_DI, PV_REGISTER_RDI},
    {PERF_REG_X86_BP, PV_REGISTER_RBP},  {PERF_REG_X86_SP, PV_REGISTER_RSP},
    {PERF_REG_X86_IP, PV_REGISTER_RIP},  {PERF_REG_X86_R8, PV_REGISTER_R8},
    {PERF_REG_X86_R9, PV_REGISTER_R9},   {PERF_REG_X86_R10, PV_REGISTER_R10},
    {PERF_REG_X86_R11, PV_REGISTER_R11}, {PERF_REG_X86_R12, PV_REGISTER_R12},
    {PERF_REG_X86_R13, PV_REGISTER_R13}, {PERF_REG_X86_R14, PV_REGISTER_R14},
    {PERF_REG_X86_R15, PV_REGISTER_R15},
};
