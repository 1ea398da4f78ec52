#include "native/code/register_state.h"
#include "target/memory/memory.h"
#include "tracee.h"
#include "unit.h"

static const char *const programs[] = {
    FIXTURE("pie"),
    FIXTURE("fixed"),
    FIXTURE("static"),
    FIXTURE("lld"),
    FIXTURE("frame_pointers"),
    FIXTURE("debug_frame"),
    FIXTURE("no_cfi"),
    FIXTURE("musl"),
    FIXTURE("split_debug_frame"),
    FIXTURE("musl_static"),
#if defined(__aarch64__)
    FIXTURE("no_frame_pointers"),
    FIXTURE("signed"),
    FIXTURE("signed_by_key_b"),
    FIXTURE("signed_no_cfi"),
#endif
};

static void assert_in_every_program(const char *scene, const char *frames)
{
    for (size_t i = 0; i < PV_COUNT(programs); i++) {
        PV_AUTO(tracee) tracee = {0};
        TRACEE_START(&tracee, programs[i], scene);
        assert_whole_stack(&tracee, frames);
    }
}

static void forget_all_but_sp_and_pc(struct tracee *tracee)
{
    /* A sleeper's function has a frame, as a rule, but this one's return address is in a register.
     */
    uint64_t link = PV_REGISTER_STATE_SAVED & ~PV_CALLEE_SAVED;
    tracee->registers.known = UINT64_C(1) << PV_REGISTER_SP | UINT64_C(1) << PV_REGISTER_PC | link;
}

UNIT_TEST(test_calls_unwind_to_the_root_however_the_program_was_built)
{
    assert_in_every_program("chain", "leaf middle main ");
}

UNIT_TEST(test_frame_of_varying_size_is_unwound)
{
    assert_in_every_program("variable_frame", "leaf variable_frame main ");
}

UNIT_TEST(test_thread_unwinds_to_its_own_root)
{
    assert_in_every_program("thread", "leaf middle thread_main ");
}

UNIT_TEST(test_generated_code_is_crossed_by_its_frame_pointer)
{
    assert_in_every_program("generated_code", "leaf ? through_generated_code main ");
}

UNIT_TEST(test_handler_on_its_own_stack_leads_to_the_interrupted_code)
{
    for (size_t i = 0; i < PV_COUNT(programs); i++) {
        PV_AUTO(tracee) tracee = {0};
        TRACEE_START(&tracee, programs[i], "signal");
        assert_whole_stack(&tracee, "leaf handler ");
        ck_assert(tracee.unwound.frames.items[2].is_signal_return);
        ck_assert_ptr_nonnull(strstr(pv_text_string(&tracee.text), " interrupted main "));
    }
}

/* The truth is a shadow stack: while a frame lives, those above it stay as they were seen. */
static void assert_callers_are_unchanged(const struct pv_unwound *before,
                                         const struct pv_unwound *now, const char *text)
{
    size_t old_count = before->frames.count, count = now->frames.count;
    ck_assert_msg(count <= old_count + 1 && old_count <= count + 1, "depth jumps at %s", text);
    for (size_t from_root = 1; from_root < PV_MIN(old_count, count); from_root++)
        ck_assert_msg(before->frames.items[old_count - from_root].address ==
                          now->frames.items[count - from_root].address,
                      "a caller changes at %s", text);
}

/* Steps from one trap to the next, and notes the module and name of each leaf. */
static void check_each_instruction(const char *program, const char *scene, struct pv_text *leaves)
{
    PV_AUTO(tracee) tracee = {0};
    PV_AUTO(pv_unwound) before = {0};
    TRACEE_START(&tracee, program, scene);
    do {
        const char *text = tracee_unwind(&tracee);
        const struct pv_native_frame *leaf = tracee.unwound.frames.items;
        const char *path = pv_module_path(leaf->module);
        ck_assert_msg(tracee.unwound.end == PV_UNWIND_ROOT && strstr(text, scene),
                      "%s at %s+%#lx: %s", program, path, leaf->address, text);
        if (before.frames.count)
            assert_callers_are_unchanged(&before, &tracee.unwound, text);
        pv_text_printf(leaves, "%s:%.*s ", path, (int)strcspn(text, " "), text);
        struct pv_unwound spare = before;
        before = tracee.unwound;
        tracee.unwound = spare;
    } while (tracee_step(&tracee));
}

UNIT_TEST(test_every_instruction_of_library_calls_unwinds)
{
    for (size_t i = 0; i < PV_COUNT(programs); i++) {
        PV_AUTO(pv_text) leaves = {0};
        check_each_instruction(programs[i], "library_calls", &leaves);
        ck_assert_ptr_nonnull(strstr(pv_text_string(&leaves), ":compare "));
        ck_assert_ptr_nonnull(strstr(pv_text_string(&leaves), "[vdso]:"));
        ck_assert(strstr(programs[i], "static") || strstr(pv_text_string(&leaves), ":qsort@plt "));
    }
}

UNIT_TEST(test_every_instruction_of_assembly_with_no_or_wrong_cfi_unwinds)
{
    static const char *const callers[] = {FIXTURE("pie"), FIXTURE("frame_pointers")};
    for (size_t i = 0; i < PV_COUNT(callers); i++) {
        PV_AUTO(pv_text) leaves = {0};
        check_each_instruction(callers[i], "assembly", &leaves);
        ck_assert_ptr_nonnull(strstr(pv_text_string(&leaves), ":without_cfi "));
        ck_assert_ptr_nonnull(strstr(pv_text_string(&leaves), ":with_cfi_expression "));
    }
}

UNIT_TEST(test_frames_have_their_extent_and_their_function)
{
    static const char *const with_cfi[] = {FIXTURE("pie"), FIXTURE("static"), FIXTURE("lld"),
                                           FIXTURE("debug_frame")};
    for (size_t i = 0; i < PV_COUNT(with_cfi); i++) {
        PV_AUTO(tracee) tracee = {0};
        TRACEE_START(&tracee, with_cfi[i], "chain");
        tracee_unwind(&tracee);
        const struct pv_native_frame *frames = tracee.unwound.frames.items;
        ck_assert_uint_eq(frames[0].sp, tracee.registers.values[PV_REGISTER_SP]);
        ck_assert_uint_eq(frames[0].cfa, frames[1].sp);
        ck_assert_uint_gt(frames[1].cfa, frames[1].sp);
        ck_assert_uint_eq(frames[1].function, fixture_symbol(with_cfi[i], "middle", NULL));
    }
}

UNIT_TEST(test_cfi_is_found_in_a_separate_debug_file)
{
    PV_AUTO(tracee) tracee = {0};
    TRACEE_START(&tracee, FIXTURE("split_debug_frame"), "chain");
    tracee_unwind(&tracee);
    ck_assert_uint_eq(tracee.unwound.frames.items[1].function,
                      fixture_symbol(FIXTURE("debug_frame"), "middle", NULL));
}

UNIT_TEST(test_sleeper_needs_no_frame_pointer_for_frames_of_fixed_size)
{
    for (size_t i = 0; i < PV_COUNT(programs); i++) {
        PV_AUTO(tracee) tracee = {0};
        TRACEE_START(&tracee, programs[i], "chain");
        forget_all_but_sp_and_pc(&tracee);
        assert_whole_stack(&tracee, "leaf middle main ");
    }
}

UNIT_TEST(test_sleeper_below_a_frame_of_varying_size_asks_for_registers)
{
    PV_AUTO(tracee) tracee = {0};
    TRACEE_START(&tracee, FIXTURE("pie"), "variable_frame");
    forget_all_but_sp_and_pc(&tracee);
    ck_assert_str_eq(tracee_unwind(&tracee), "leaf variable_frame ");
    ck_assert_int_eq(tracee.unwound.end, PV_UNWIND_NEEDS_REGISTER);
}

UNIT_TEST(test_short_copy_ends_the_stack_and_a_long_one_does_not)
{
    PV_AUTO(tracee) tracee = {0};
    TRACEE_START(&tracee, FIXTURE("pie"), "chain");
    static uint8_t copy[64 << 10];
    pv_address sp = tracee.registers.values[PV_REGISTER_SP];
    size_t size = pv_memory_read_some(tracee.observer.process, sp, copy, sizeof(copy));
    tracee.stack = (struct pv_stack_copy){.start = sp, .bytes = copy, .size = size};
    assert_whole_stack(&tracee, "leaf middle main ");
    tracee.stack.size = sizeof(sp);
    ck_assert_str_eq(tracee_unwind(&tracee), "leaf middle ");
    ck_assert_int_eq(tracee.unwound.end, PV_UNWIND_STACK_ENDED);
}

UNIT_TEST(test_return_address_that_follows_no_call_is_refused)
{
    PV_AUTO(tracee) tracee = {0};
    TRACEE_START(&tracee, FIXTURE("pie"), "false_caller");
    ck_assert_str_eq(tracee_unwind(&tracee), "with_false_caller ");
    ck_assert_int_eq(tracee.unwound.end, PV_UNWIND_FAILED);
}

UNIT_TEST(test_pc_outside_any_code_fails_with_one_frame)
{
    PV_AUTO(tracee) tracee = {0};
    TRACEE_START(&tracee, FIXTURE("pie"), "chain");
    tracee.registers.values[PV_REGISTER_PC] = 8;
    ck_assert_str_eq(tracee_unwind(&tracee), "? ");
    ck_assert_int_eq(tracee.unwound.end, PV_UNWIND_FAILED);
}

UNIT_TEST(test_thousands_of_frames_are_whole)
{
    PV_AUTO(tracee) tracee = {0};
    PV_AUTO(pv_text) expected = {0};
    pv_text_add(&expected, "leaf ");
    for (int i = 0; i < 5000; i++)
        pv_text_add(&expected, "recurse ");
    pv_text_add(&expected, "deep main ");
    TRACEE_START(&tracee, FIXTURE("pie"), "deep");
    assert_whole_stack(&tracee, pv_text_string(&expected));
}
