#include <fcntl.h>
#include <sys/prctl.h>

#include "target/memory/mappings.h"
#include "target/procfs.h"
#include "unit.h"

UNIT_TEST(test_thread_name_cannot_forge_the_fields_of_stat)
{
    ck_assert_int_eq(prctl(PR_SET_NAME, "a) Z 1 (\n"), 0);
    struct pv_stat stat;
    ck_assert(pv_procfs_read_stat(AT_FDCWD, "/proc/self/stat", &stat));
    ck_assert_str_eq(stat.name, "a) Z 1 (\n");
    ck_assert_int_eq(stat.state, 'R');
    ck_assert_int_eq(stat.parent, getppid());
}

UNIT_TEST(test_thread_name_cannot_forge_the_fields_of_sched)
{
    const char *file = "\nnr_switches :1 (12, #threads: 1)\n---\n"
                       "se.exec_start       :        344563.076904\n"
                       "se.sum_exec_runtime :             0.629710\n"
                       "se.nr_migrations    :                    3\n"
                       "nr_switches         :                   40\n"
                       "nr_voluntary_switches :                  7\n";
    struct pv_sched sched;
    ck_assert(pv_procfs_parse_sched(pv_cursor_over(file, strlen(file)), &sched));
    ck_assert_uint_eq(sched.last_ran, 344563076904);
    ck_assert_uint_eq(sched.runtime, 629710);
    ck_assert_uint_eq(sched.migrations, 3);
    ck_assert_uint_eq(sched.switches, 40);
    ck_assert_uint_eq(sched.sleeps, 7);
}

UNIT_TEST(test_short_stat_is_refused)
{
    const char *file = "12 (python) S 1 12 12 0 -1";
    struct pv_stat stat;
    ck_assert(!pv_procfs_parse_stat(pv_cursor_over(file, strlen(file)), &stat));
}

UNIT_TEST(test_mappings_keep_odd_paths_and_drop_malformed_lines)
{
    PV_AUTO(pv_mappings) mappings = {0};
    pv_text_add(&mappings.file, "1000-2000 r-xp 00003000 fe:01 77     /a b/lib.so (deleted)\n"
                                "nonsense\n"
                                "1800-2800 rw-p 00000000 00:00 0 \n"
                                "3000-4000 rw-p 00000000 00:00 0");
    pv_mappings_parse(&mappings);
    ck_assert_uint_eq(mappings.list.count, 2);
    const struct pv_mapping *library = pv_mappings_find(&mappings, 0x1fff);
    ck_assert_str_eq(library->path, "/a b/lib.so");
    ck_assert(library->deleted && library->executable && !library->writable);
    ck_assert_uint_eq(library->offset, 0x3000);
    ck_assert_str_eq(pv_mappings_find(&mappings, 0x3000)->path, "");
    ck_assert_ptr_null(pv_mappings_find(&mappings, 0x2000));
}
