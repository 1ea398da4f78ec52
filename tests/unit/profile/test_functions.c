#include "profile/analysis/functions.h"
#include "profile/example.h"
#include "unit.h"

UNIT_TEST(test_function_counts_once_however_often_a_stack_holds_it)
{
    PV_AUTO(pv_profile) profile = {0};
    example_init(&profile);
    example_run(&profile, MAIN_THREAD, example_stack(&profile, "main:2 f:3 g:9 f:4"), 5);
    example_run(&profile, CHILD_THREAD, example_stack(&profile, "main:3 g:9 f:5"), 2);
    example_run(&profile, MAIN_THREAD, example_stack(&profile, "main:2 f:3 g:8"), 1);
    PV_AUTO(pv_functions) functions = {0};
    pv_functions_init(&functions, &profile, &(struct pv_view){.threads = true});

    PV_AUTO(pv_text) table = {0};
    PV_EACH (function, &functions.ranked)
        pv_text_printf(&table, "%s %d/%d\n", function->text, (int)function->own,
                       (int)function->total);
    ck_assert_str_eq(pv_text_string(&table),
                     "f (app.py:1) 7/8\ng (app.py:1) 1/8\nmain (app.py:1) 0/8\n");
}
