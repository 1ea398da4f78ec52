/* Runs the unit tests, each in a process of its own. CK_RUN_CASE=test_map.c picks one file. */
#include <string.h>

#include "base/text.h"
#include "unit.h"

enum {
    TIMEOUT_SECONDS = 120
};

static Suite *suite;

void unit_register(const char *file, const TTest *test)
{
    static const char *current_file;
    static TCase *current;
    if (!suite)
        suite = suite_create("pitviper");
    if (!current_file || strcmp(file, current_file) != 0) {
        current_file = file;
        current = tcase_create(pv_base_name(file));
        tcase_set_timeout(current, TIMEOUT_SECONDS);
        suite_add_tcase(suite, current);
    }
    tcase_add_test(current, test);
}

int main(void)
{
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed != 0;
}
