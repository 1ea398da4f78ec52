#include "native/code/accessor.h"
#include "unit.h"

/* The distance from the end of `code` to the variable that is found in it. */
#define DISTANCE(code) distance_of(code, sizeof(code) - 1)

static int64_t distance_of(const char *code, size_t size)
{
    PV_AUTO_PTR(pv_process) process = NULL;
    ck_assert_ptr_null(pv_process_open(getpid(), &process));
    return (int64_t)(pv_accessor_variable(process, (uintptr_t)code) - (uintptr_t)code - size);
}

UNIT_TEST(test_accessor_may_load_or_compare_its_variable)
{
    ck_assert_int_eq(DISTANCE("\xf3\x0f\x1e\xfa"               /* endbr64 */
                              "\x48\x8b\x05\x10\x00\x00\x00"), /* mov 16(%rip), %rax */
                     16);
    ck_assert_int_eq(DISTANCE("\x31\xc0"                           /* xor %eax, %eax */
                              "\x48\x83\x3d\xf0\xff\xff\xff\x00"), /* cmpq $0, -16(%rip) */
                     -16);
}

UNIT_TEST(test_operand_of_an_earlier_instruction_is_not_taken_for_a_load)
{
    ck_assert_int_eq(DISTANCE("\x48\x8d\x3d\x8b\x05\x00\x00" /* lea 0x58b(%rip), %rdi */
                              "\x8b\x05\x10\x00\x00\x00"),   /* mov 16(%rip), %eax */
                     16);
}
