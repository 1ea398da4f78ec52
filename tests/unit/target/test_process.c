#include <sys/auxv.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "target/process.h"
#include "unit.h"

/* The other bounds need only be in order. */
static void move_stack_start(pv_address start)
{
    pv_address end = (uintptr_t)sbrk(0);
    struct prctl_mm_map map = {.start_code = end - 1,
                               .end_code = end,
                               .start_data = end,
                               .end_data = end,
                               .start_brk = end,
                               .brk = end,
                               .start_stack = start,
                               .arg_start = end,
                               .arg_end = end,
                               .env_start = end,
                               .env_end = end,
                               .exe_fd = UINT32_MAX};
    ck_assert_int_eq(prctl(PR_SET_MM, PR_SET_MM_MAP, &map, sizeof(map), 0), 0);
}

UNIT_TEST(test_image_is_not_taken_before_exec_has_placed_the_stack)
{
    PV_AUTO_PTR(pv_process) process = NULL;
    ck_assert_ptr_null(pv_process_open(getpid(), &process));
    pv_address placed = process->stack_start;

    move_stack_start(getauxval(AT_EXECFN));
    PV_AUTO_PTR(pv_error) error = pv_process_read_exec_info(process);
    ck_assert(error && error->status == PV_ABSENT);

    move_stack_start(placed);
    ck_assert(pv_process_has_execed(process));
    ck_assert_ptr_null(pv_process_read_exec_info(process));
    ck_assert_uint_eq(process->stack_start, placed);
}
