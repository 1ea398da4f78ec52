#include "host/access.h"

#include "refusal.h"

#define ERROR_FOR(...) pv_access_error(&(struct pv_access_facts){__VA_ARGS__}, 12)

UNIT_TEST(test_what_no_capability_overcomes_is_named_first)
{
    assert_refusal(ERROR_FOR(.yama_scope = 3, .has_ptrace_capability = true), "is 3", "started");
}

UNIT_TEST(test_sudo_is_not_suggested_to_root)
{
    assert_refusal(ERROR_FOR(.is_root = true, .is_other_user = true), "without CAP_SYS_PTRACE",
                   "--cap-add SYS_PTRACE");
    assert_refusal(ERROR_FOR(.is_root = true, .has_ptrace_capability = true, .yama_scope = 1),
                   "security module", "on the host");
}

UNIT_TEST(test_ptrace_capability_does_not_open_the_files_of_another_user)
{
    assert_refusal(ERROR_FOR(.has_ptrace_capability = true, .is_other_user = true), "/proc",
                   "CAP_DAC_READ_SEARCH");
}

UNIT_TEST(test_ownership_is_named_before_yama)
{
    assert_refusal(ERROR_FOR(.is_other_user = true, .yama_scope = 1), "another user", "sudo");
    assert_refusal(ERROR_FOR(.is_undumpable = true, .yama_scope = 1), "not dumpable", "sudo");
}

UNIT_TEST(test_each_yama_scope_has_its_remedy)
{
    assert_refusal(ERROR_FOR(.yama_scope = 0), "process 12: it has capabilities", "sudo");
    assert_refusal(ERROR_FOR(.yama_scope = 1), "is 1", "pitviper record -- ");
    assert_refusal(ERROR_FOR(.yama_scope = 2), "is 2", "sudo");
}

UNIT_TEST(test_only_a_denial_is_explained)
{
    struct pv_error *gone = pv_error_new(PV_GONE, "gone");
    PV_AUTO_PTR(pv_error) explained = pv_access_explain(gone, getpid());
    ck_assert_ptr_eq(explained, gone);
}
