#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "native/code/code.h"
#include "target/procfs.h"
#include "tracee.h"
#include "unit.h"

/* From a function's end, the last byte before its shortest possible return. */
#define BEFORE_RETURN (PV_INSTRUCTION_ALIGNMENT + 1)

/* Names an address in `path`, as "inner (file:line) < outer (file:line)", or "". */
static void assert_named_at(const char *path, uint64_t address, enum pv_symbolize_detail detail,
                            const char *expected)
{
    PV_AUTO(observer) observer = {0};
    observer_begin(&observer, getpid());
    struct pv_module *module;
    observer_map(&observer, path, &module);
    ck_assert_ptr_nonnull(module);
    const struct pv_symbolized *name = observer_name(&observer, module, address, detail);
    PV_AUTO(pv_text) text = {0};
    for (size_t i = 0; i < name->count; i++) {
        const struct pv_native_function *function = &name->functions[i];
        pv_text_printf(&text, "%s%s", i ? " < " : "", function->name);
        if (function->file)
            pv_text_printf(&text, " (%s:%u)", pv_base_name(function->file), function->line);
    }
    ck_assert_msg(strcmp(pv_text_string(&text), expected) == 0, "%s: '%s' is not '%s'", path,
                  pv_text_string(&text), expected);
}

/* The trap in local_function, whose address is taken from the unstripped `original`. */
static void assert_trap_named(const char *path, const char *original, const char *expected)
{
    uint64_t size;
    uint64_t address = fixture_symbol(original, "local_function", &size);
    assert_named_at(path, address + size - BEFORE_RETURN, PV_SYMBOLIZE_SOURCE, expected);
}

#define TRAP_IN_FULL "inlined_part (plugin.c:12) < local_function (plugin.c:17)"

UNIT_TEST(test_lines_and_inlined_functions_come_from_any_form_of_dwarf)
{
    static const char *const paths[] = {
        FIXTURE("first.so"), FIXTURE("dwarf4.so"), FIXTURE("clang.so"),
        FIXTURE("zlib.so"),  FIXTURE("zstd.so"),   FIXTURE("dwz.so"),
    };
    for (size_t i = 0; i < PV_COUNT(paths); i++)
        assert_trap_named(paths[i], paths[i], TRAP_IN_FULL);
}

UNIT_TEST(test_lines_are_those_that_the_program_knows_even_after_it_has_ended)
{
    PV_AUTO(tracee) tracee = {0};
    TRACEE_START(&tracee, FIXTURE("split_debug_frame"), "chain");
    struct observer *observer = &tracee.observer;
    pv_unwind(observer->space, &tracee.registers, &tracee.stack, &tracee.unwound);
    struct pv_native_frame leaf = tracee.unwound.frames.items[0];
    pv_module_hold(leaf.module);
    tracee_kill(&tracee);
    pv_address_space_free(PV_TAKE(observer->space));
    pv_process_free(PV_TAKE(observer->process));

    const struct pv_symbolized *name =
        observer_name(observer, leaf.module, leaf.address, PV_SYMBOLIZE_SOURCE);
    ck_assert_uint_eq(name->count, 2);
    ck_assert_str_eq(name->functions[0].name, "inlined");
    ck_assert_uint_eq(name->functions[0].line, tracee.registers.values[0]);
    ck_assert_uint_eq(name->functions[1].line, tracee.registers.values[2]);
    ck_assert_int_eq(access(name->functions[1].file, R_OK), 0);
    pv_module_drop(leaf.module);
}

UNIT_TEST(test_symbol_alone_has_no_line_and_is_the_plainest_alias)
{
    uint64_t address = fixture_symbol(FIXTURE("first.so"), "__plugin_run", NULL);
    assert_named_at(FIXTURE("first.so"), address, PV_SYMBOLIZE_FUNCTION, "plugin_run");
    assert_named_at(FIXTURE("stripped.so"), address, PV_SYMBOLIZE_SOURCE, "plugin_run");
}

UNIT_TEST(test_address_outside_every_symbol_has_no_name)
{
    uint64_t size;
    uint64_t address = fixture_symbol(FIXTURE("first.so"), "first", &size);
    assert_named_at(FIXTURE("stripped.so"), address + size - 1, PV_SYMBOLIZE_SOURCE, "first");
    assert_named_at(FIXTURE("stripped.so"), address + size, PV_SYMBOLIZE_SOURCE, "");
    assert_trap_named(FIXTURE("stripped.so"), FIXTURE("first.so"), "");
}

UNIT_TEST(test_plt_stub_is_named_for_its_target)
{
    uint64_t address = fixture_symbol(FIXTURE("first.so"), "unsetenv@plt", NULL);
    assert_named_at(FIXTURE("stripped.so"), address + 1, PV_SYMBOLIZE_SOURCE, "unsetenv@plt");
#if defined(__aarch64__)
    address = fixture_symbol(FIXTURE("long_stubs.so"), "unsetenv@plt", NULL);
    for (uint64_t offset = 0; offset <= 16; offset += 4)
        assert_named_at(FIXTURE("long_stubs.so"), address + offset, PV_SYMBOLIZE_SOURCE,
                        "unsetenv@plt");
#endif
}

UNIT_TEST(test_mini_debug_info_names_local_functions)
{
    assert_trap_named(FIXTURE("mini.so"), FIXTURE("first.so"), "local_function");
}

UNIT_TEST(test_debug_link_is_followed_by_build_id_or_crc)
{
    assert_trap_named(FIXTURE("linked.so"), FIXTURE("first.so"), TRAP_IN_FULL);
    assert_trap_named(FIXTURE("linked_no_id.so"), FIXTURE("first_no_id.so"), TRAP_IN_FULL);
}

UNIT_TEST(test_debug_file_of_another_build_is_not_used)
{
    PV_AUTO(scratch) scratch = {0};
    const char *with_id = scratch_path(&scratch, "a.so"), *without = scratch_path(&scratch, "b.so");
    fixture_copy(FIXTURE("linked.so"), with_id);
    fixture_copy(FIXTURE("other.so"), scratch_path(&scratch, "linked.so.debug"));
    assert_trap_named(with_id, FIXTURE("first.so"), "");
    fixture_copy(FIXTURE("linked_no_id.so"), without);
    fixture_copy(FIXTURE("other_no_id.so"), scratch_path(&scratch, "linked_no_id.so.debug"));
    assert_trap_named(without, FIXTURE("first_no_id.so"), "");
}

UNIT_TEST(test_fifo_in_place_of_a_debug_file_is_not_waited_for)
{
    PV_AUTO(scratch) scratch = {0};
    const char *path = scratch_path(&scratch, "a.so");
    fixture_copy(FIXTURE("linked.so"), path);
    ck_assert_int_eq(mkfifo(scratch_path(&scratch, "linked.so.debug"), 0600), 0);
    fixture_copy(FIXTURE("linked.so.debug"), scratch_path(&scratch, ".debug/linked.so.debug"));
    assert_trap_named(path, FIXTURE("first.so"), TRAP_IN_FULL);
}

UNIT_TEST(test_debug_file_is_found_in_the_cache_of_debuginfod)
{
    PV_AUTO(observer) observer = {0};
    observer_begin(&observer, getpid());
    struct pv_module *module;
    observer_map(&observer, FIXTURE("stripped.so"), &module);
    PV_AUTO(scratch) scratch = {0};
    PV_AUTO_FREE char *entry = pv_sprintf("cache/%s/debuginfo", pv_module_build_id(module));
    fixture_copy(FIXTURE("linked.so.debug"), scratch_path(&scratch, entry));
    setenv("DEBUGINFOD_CACHE_PATH", scratch_path(&scratch, "cache"), true);
    assert_trap_named(FIXTURE("stripped.so"), FIXTURE("first.so"), TRAP_IN_FULL);
}

UNIT_TEST(test_cpp_functions_have_their_scopes_even_when_inlined)
{
    uint64_t address = fixture_symbol(FIXTURE("shapes.so"), "_ZN6shapes7measure.*", NULL);
    assert_named_at(FIXTURE("shapes.so"), address, PV_SYMBOLIZE_SOURCE,
                    "shapes::Square::area (shapes.cpp:8) < "
                    "shapes::measure<shapes::Square> (shapes.cpp:14)");
}

/* The .pyx lines, a bit each, that the code of a Cython function is given. */
static uint64_t pyx_lines_of(const char *path, const char *symbol, const char *expected_name)
{
    PV_AUTO(observer) observer = {0};
    observer_begin(&observer, getpid());
    struct pv_module *module;
    observer_map(&observer, path, &module);
    uint64_t size, lines = 0;
    uint64_t start = fixture_symbol(path, symbol, &size);
    for (uint64_t address = start; address < start + size; address++) {
        const struct pv_native_function *function =
            observer_name(&observer, module, address, PV_SYMBOLIZE_SOURCE)->functions;
        ck_assert_str_eq(function->name, expected_name);
        ck_assert_int_eq(function->role, PV_FUNCTION_CYTHON);
        if (strcmp(pv_base_name(function->file), "boxes.pyx") == 0)
            lines |= UINT64_C(1) << function->line;
    }
    return lines;
}

UNIT_TEST(test_cython_functions_have_pyx_names_and_lines)
{
    const char *spin = "__pyx_pf_.*3Box_spin", *triple = "__pyx_f_.*_triple";
    ck_assert_uint_eq(pyx_lines_of(FIXTURE("boxes.so"), spin, "Box.spin"), 0x7c); /* 2 to 6 */
    ck_assert_uint_eq(pyx_lines_of(FIXTURE("boxes.so"), triple, "triple"), 1 << 9 | 1 << 10);
    ck_assert(pyx_lines_of(FIXTURE("boxes_directives.so"), triple, "triple") & 1 << 10);
}

static void check_signal_mask(void *others, pid_t tid)
{
    if (tid == getpid())
        return;
    PV_AUTO_FREE char *path = pv_sprintf("/proc/self/task/%d/status", tid);
    PV_AUTO(pv_text) status = {0};
    fixture_read(path, &status);
    uint64_t blocked;
    ck_assert(pv_procfs_number(pv_procfs_cursor(&status), "SigBlk:", 16, &blocked));
    ck_assert(blocked >> (SIGINT - 1) & blocked >> (SIGCHLD - 1) & 1);
    ++*(int *)others;
}

/* ThreadSanitizer starts one of its own along with a program's first. */
#ifdef __SANITIZE_THREAD__
#define SANITIZER_THREADS 1
#else
#define SANITIZER_THREADS 0
#endif

/* Checks their signal masks too. */
static int count_other_threads(void)
{
    PV_AUTO_FD int tasks = open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int others = 0;
    ck_assert(pv_procfs_list(tasks, check_signal_mask, &others));
    return others;
}

UNIT_TEST(test_first_lookup_is_pending_and_starts_one_thread_that_takes_no_signals)
{
    int before = count_other_threads();
    PV_AUTO(observer) observer = {0};
    observer_begin(&observer, getpid());
    struct pv_module *module;
    observer_map(&observer, FIXTURE("first.so"), &module);
    ck_assert_int_eq(count_other_threads(), before);
    ck_assert_ptr_null(pv_symbolizer_find(observer.names, module, 1, PV_SYMBOLIZE_SOURCE));
    ck_assert(pv_symbolizer_wait(observer.names, INT64_MAX));
    ck_assert_ptr_nonnull(pv_symbolizer_find(observer.names, module, 1, PV_SYMBOLIZE_SOURCE));
    ck_assert_int_eq(count_other_threads(), before + 1 + SANITIZER_THREADS);
    /* These are still queued at the release, which must not leak them. */
    for (uint64_t address = 2; address < 10000; address++)
        pv_symbolizer_find(observer.names, module, address, PV_SYMBOLIZE_SOURCE);
}
