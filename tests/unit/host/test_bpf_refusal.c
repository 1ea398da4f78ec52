#include "host/bpf_refusal.h"

#include <errno.h>

#include "refusal.h"

static struct pv_bpf_facts capable_on(unsigned major, unsigned minor, unsigned patch)
{
    return (struct pv_bpf_facts){
        .kernel = {major, minor, patch},
        .has_btf = true,
        .has_bpf_capability = true,
        .has_perfmon_capability = true,
        .perf_event_paranoid = 2,
    };
}

static struct pv_error *load_error(const struct pv_bpf_facts *facts)
{
    return pv_bpf_step_error(facts, PV_BPF_STEP_LOAD, EPERM);
}

UNIT_TEST(test_only_the_kernels_that_can_freeze_are_refused)
{
    const struct pv_kernel_version unsafe[] = {
        {5, 19, 0}, {6, 0, 19}, {6, 1, 35}, {6, 2, 16}, {6, 3, 9}};
    const struct pv_kernel_version safe[] = {{4, 18, 0}, {5, 18, 19}, {6, 1, 36},
                                             {6, 3, 10}, {6, 4, 0},   {7, 0, 0}};
    struct pv_bpf_facts facts = capable_on(0, 0, 0);
    for (size_t i = 0; i < PV_COUNT(unsafe); i++) {
        facts.kernel = unsafe[i];
        assert_refusal(pv_bpf_host_error(&facts), "could freeze", "6.1.36");
    }
    for (size_t i = 0; i < PV_COUNT(safe); i++) {
        facts.kernel = safe[i];
        ck_assert_ptr_null(pv_bpf_host_error(&facts));
    }
}

UNIT_TEST(test_missing_btf_is_blamed_on_age_only_for_an_old_kernel)
{
    struct pv_bpf_facts facts = capable_on(5, 10, 0);
    facts.has_btf = false;
    assert_refusal(pv_bpf_host_error(&facts), "no BTF", "CONFIG_DEBUG_INFO_BTF=y");
    facts.kernel.minor = 4;
    assert_refusal(pv_bpf_host_error(&facts), "Linux 5.4 is too old", "5.10");
}

UNIT_TEST(test_remedy_for_a_missing_capability_fits_the_user)
{
    struct pv_bpf_facts facts = capable_on(6, 8, 0);
    facts.has_perfmon_capability = false;
    assert_refusal(load_error(&facts), "needs CAP_PERFMON", "setcap cap_bpf,cap_perfmon+ep");
    facts.has_bpf_capability = false;
    facts.is_root = facts.is_bpf_filtered = true;
    assert_refusal(load_error(&facts), "CAP_BPF and CAP_PERFMON", "--cap-add BPF");
}

UNIT_TEST(test_setcap_is_not_suggested_where_it_would_not_be_enough)
{
    struct pv_bpf_facts facts = {.kernel = {6, 1, 76}, .perf_event_paranoid = 3};
    PV_AUTO_PTR(pv_error) error = load_error(&facts);
    ck_assert_str_eq(error->remedy, "sudo grants that");
}

UNIT_TEST(test_capabilities_count_for_nothing_in_a_user_namespace)
{
    struct pv_bpf_facts facts = capable_on(6, 8, 0);
    facts.in_user_namespace = facts.has_admin_capability = true;
    assert_refusal(load_error(&facts), "user namespace", "on the host");
}

UNIT_TEST(test_seccomp_refusal_names_the_call)
{
    struct pv_bpf_facts facts = capable_on(6, 8, 0);
    facts.is_perf_filtered = true;
    assert_refusal(pv_bpf_step_error(&facts, PV_BPF_STEP_PERF_EVENT, EPERM),
                   "forbids perf_event_open()", "seccomp=unconfined");
}

UNIT_TEST(test_paranoia_is_blamed_only_without_cap_sys_admin)
{
    struct pv_bpf_facts facts = capable_on(6, 8, 0);
    facts.perf_event_paranoid = 4;
    assert_refusal(pv_bpf_step_error(&facts, PV_BPF_STEP_PERF_EVENT, EACCES), "paranoid is 4",
                   "sysctl kernel.perf_event_paranoid=2");
    facts.has_admin_capability = true;
    assert_refusal(pv_bpf_step_error(&facts, PV_BPF_STEP_PERF_EVENT, EACCES), "cpu-clock",
                   "SELinux");
}

UNIT_TEST(test_memlock_is_blamed_only_where_maps_count_against_it)
{
    struct pv_bpf_facts facts = capable_on(5, 10, 200);
    facts.is_memlock_limited = true;
    assert_refusal(load_error(&facts), "locked memory", "ulimit -l unlimited");
    facts.kernel.minor = 11;
    assert_refusal(load_error(&facts), "cannot be loaded", "SELinux");
}

UNIT_TEST(test_verifier_refusal_is_a_bug_unless_the_kernel_explains_it)
{
    struct pv_bpf_facts facts = capable_on(6, 8, 0);
    assert_refusal(pv_bpf_step_error(&facts, PV_BPF_STEP_VERIFY, EACCES), "verifier", "report");
    facts.kernel = (struct pv_kernel_version){4, 18, 0};
    assert_refusal(pv_bpf_step_error(&facts, PV_BPF_STEP_VERIFY, EINVAL), "too old", "5.10");
    facts.is_locked_down = true;
    assert_refusal(pv_bpf_step_error(&facts, PV_BPF_STEP_VERIFY, EINVAL), "lockdown", "integrity");
}
