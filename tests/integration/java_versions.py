"""The tests of Java on each release that is read, and under each collector that moves objects."""

import pytest

from driving import bpf_only, each_engine
from harness import jvms
from harness.jits import has_in_order
from harness.stacks import names
from test_java import *  # noqa: F403
from test_java import check_churn, with_java
from watching import assert_nearly_all_whole, is_whole, watch

COLLECTORS = {"Parallel": 8, "Shenandoah": 17, "Z": 17}  # and the first release that has each


@pytest.fixture(scope="module", params=[8, 11, 17, 21, 25])
def jdk(request):
    return jvms.of_release(request.param) or pytest.skip("needs tools/install-matrix jdks")


@bpf_only
def test_no_collector_makes_code_lend_its_name(jdk, java, tmp_path):
    for collector in (name for name, since in COLLECTORS.items() if jdk.release >= since):
        check_churn(java, tmp_path, f"-XX:+Use{collector}GC")


@each_engine
@pytest.mark.parametrize("jdk", [21, 25], indirect=True)
def test_virtual_thread_stands_on_its_carrier(java, tmp_path):
    stacks = with_java(watch(java("Virtual"), tmp_path, 1))
    assert_nearly_all_whole(stacks)
    chain = ("start_thread", "Continuation.run", "Virtual.outer", "Virtual.inner", "Mill.grind")
    assert sum(n for s, n in stacks.items() if has_in_order(s, *chain)) > stacks.total() / 2


@bpf_only
@pytest.mark.parametrize("jdk", [21, 25], indirect=True)
def test_frames_that_a_virtual_thread_left_on_the_heap_are_a_marked_gap(java, tmp_path):
    for stack in watch(java("Virtual", "-Dyields=true"), tmp_path, 1):
        if "Mill.grind" in names(stack) and "[truncated]" not in names(stack):
            assert names(stack).count("Virtual.outer") == 201 or not is_whole(stack), stack
