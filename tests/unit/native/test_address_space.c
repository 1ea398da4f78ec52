#include <fcntl.h>
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "native/code/code.h"
#include "target/procfs.h"
#include "tracee.h"
#include "unit.h"

static void assert_replacement_is_seen(const char *first, const char *other)
{
    PV_AUTO(tracee) tracee = {0};
    TRACEE_START(&tracee, FIXTURE("pie"), first, other, first);
    assert_whole_stack(&tracee, "local_function first plugin_run run_plugin main ");
    pv_address pc = tracee.registers.values[PV_REGISTER_PC];
    tracee_run_to_trap(&tracee);
    ck_assert_uint_eq(tracee.registers.values[PV_REGISTER_PC], pc);
    assert_whole_stack(&tracee, "local_function other plugin_run ");
    tracee_run_to_trap(&tracee);
    assert_whole_stack(&tracee, "local_function first plugin_run ");
}

UNIT_TEST(test_library_at_the_address_of_an_unloaded_one_has_its_own_names)
{
    assert_replacement_is_seen(FIXTURE("first.so"), FIXTURE("other.so"));
    assert_replacement_is_seen(FIXTURE("first_no_id.so"), FIXTURE("other_no_id.so"));
}

UNIT_TEST(test_library_that_is_loaded_later_is_found)
{
    PV_AUTO(tracee) tracee = {0};
    TRACEE_START(&tracee, FIXTURE("pie"), "chain", FIXTURE("lld.so"));
    assert_whole_stack(&tracee, "leaf middle main ");
    tracee_run_to_trap(&tracee);
    assert_whole_stack(&tracee, "local_function first plugin_run run_plugin main ");
}

/* Root could otherwise open a deleted file through /proc/PID/map_files. */
static void keep_only_ptrace_capability(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[2] = {0};
    ck_assert_int_eq(syscall(SYS_capget, &header, sets), 0);
    sets[0].effective &= 1U << CAP_SYS_PTRACE | 1U << CAP_DAC_OVERRIDE;
    sets[1].effective = 0;
    ck_assert_int_eq(syscall(SYS_capset, &header, sets), 0);
}

UNIT_TEST(test_deleted_library_is_read_from_memory)
{
    static const char *const libraries[] = {FIXTURE("first.so"), FIXTURE("lld.so")};
    keep_only_ptrace_capability();
    for (size_t i = 0; i < PV_COUNT(libraries); i++) {
        PV_AUTO(scratch) scratch = {0};
        const char *path = scratch_path(&scratch, "gone.so");
        fixture_copy(libraries[i], path);
        PV_AUTO(tracee) tracee = {0};
        TRACEE_START(&tracee, FIXTURE("pie"), path);
        unlink(path);
        fixture_copy(FIXTURE("other.so"), path);
        assert_whole_stack(&tracee, "? first plugin_run run_plugin main ");
        ck_assert_uint_eq(tracee.unwound.frames.items[1].function,
                          fixture_symbol(libraries[i], "first", NULL));
    }
}

UNIT_TEST(test_file_is_one_module_wherever_it_is_mapped_but_a_build_id_is_not)
{
    PV_AUTO(scratch) scratch = {0};
    const char *copy = scratch_path(&scratch, "copy.so");
    fixture_copy(FIXTURE("first.so"), copy);
    PV_AUTO(observer) observer = {0};
    observer_begin(&observer, getpid());
    uint64_t address = fixture_symbol(copy, "first", NULL), within;
    struct pv_module *modules[2], *other;
    for (size_t i = 0; i < PV_COUNT(modules); i++) {
        pv_address start = (uintptr_t)observer_map(&observer, FIXTURE("first.so"), &modules[i]);
        ck_assert_ptr_eq(pv_address_space_locate(observer.space, start + address, &within),
                         modules[0]);
        ck_assert_uint_eq(within, address);
    }
    observer_map(&observer, copy, &other);
    ck_assert_str_eq(pv_module_build_id(other), pv_module_build_id(modules[0]));
    ck_assert_uint_ne(pv_module_id(other), pv_module_id(modules[0]));
}

static void count_entry(void *count, pid_t id)
{
    (void)id;
    ++*(size_t *)count;
}

static size_t count_descriptors(void)
{
    PV_AUTO_FD int folder = open("/proc/self/fd", O_DIRECTORY);
    size_t count = 0;
    ck_assert(pv_procfs_list(folder, count_entry, &count));
    return count;
}

UNIT_TEST(test_churn_of_libraries_leaves_a_bounded_number_open)
{
    PV_AUTO(scratch) scratch = {0};
    PV_AUTO(pv_text) bytes = {0};
    fixture_read(FIXTURE("first.so"), &bytes);
    uint64_t address = fixture_symbol(FIXTURE("first.so"), "first", NULL);
    const char *path = scratch_path(&scratch, "churn.so");
    size_t before = count_descriptors();
    {
        PV_AUTO(observer) observer = {0};
        observer_begin(&observer, getpid());
        for (int i = 0; i < 300; i++) {
            pv_text_add(&bytes, "+"); /* another size makes another module */
            fixture_write(path, pv_text_string(&bytes), pv_text_length(&bytes));
            pv_address_space_free(observer.space);
            observer.space = pv_address_space_new(observer.modules, observer.process);
            struct pv_module *module;
            void *start = observer_map(&observer, path, &module);
            ck_assert_str_eq(observer_name(&observer, module, address, PV_SYMBOLIZE_SOURCE)->symbol,
                             "first");
            munmap(start, pv_text_length(&bytes));
            unlink(path);
        }
        ck_assert_uint_lt(count_descriptors(), before + 150);
    }
    ck_assert_uint_eq(count_descriptors(), before);
}

UNIT_TEST(test_known_libraries_still_unwind_after_the_process_has_ended)
{
    PV_AUTO(tracee) tracee = {0};
    TRACEE_START(&tracee, FIXTURE("pie"), FIXTURE("first.so"));
    assert_whole_stack(&tracee, "local_function first ");
    tracee_kill(&tracee);
    /* Where a call pushes nothing, the leaf's caller is in a register. */
    ck_assert_str_eq(tracee_unwind(&tracee),
                     PV_CALL_PUSHES ? "local_function " : "local_function first ");
    ck_assert_int_eq(tracee.unwound.end, PV_UNWIND_STACK_ENDED);
}
