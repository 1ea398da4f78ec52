"""Inside gVisor, whose /proc and ptrace differ from Linux's, and which has no eBPF."""

import json
import shutil
import subprocess

import pytest

from containing import SYSTEM_PYTHON
from driving import needs_root
from harness.process import PATIENCE, PITVIPER, TARGETS
from harness.stacks import count_with, parse_collapsed

pytestmark = [needs_root, pytest.mark.skipif(not shutil.which("runsc"), reason="needs runsc")]


@pytest.fixture
def sandboxed(tmp_path):
    """Runs pitviper there. runsc changes the owner of its standard streams, so they are pipes."""

    def run(*arguments):
        runsc = ["runsc", "--root", tmp_path, "--network=none", "--ignore-cgroups", "do"]
        result = subprocess.run(
            [*map(str, [*runsc, PITVIPER, *arguments])],
            input="",
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=False,
        )
        assert result.returncode == 0, result.stderr
        return result

    return run


def record(sandboxed, *flags):
    program = [SYSTEM_PYTHON, "-S", TARGETS / "scenes.py", "spin_beside_two_naps"]
    result = sandboxed("record", "-f", "raw", "-o", "-", *flags, "--", *program)
    return parse_collapsed(result.stdout), result.stderr


def test_running_thread_is_sampled_and_a_sleeper_is_followed(sandboxed):
    stacks, said = record(sandboxed, "--idle")
    assert all(count_with(stacks, name) for name in ("spin", "first_nap", "second_nap"))
    assert "approximate" in said


@pytest.mark.parametrize("flags", [["--blocking"], ["--native"]], ids=str)
def test_paused_program_runs_on_to_its_end(sandboxed, flags):
    stacks, said = record(sandboxed, *flags)
    assert count_with(stacks, "spin") > 0
    assert (count_with(stacks, "_start") > 0) == ("may be paused" in said) == ("--native" in flags)


def test_doctor_tells_what_works(sandboxed):
    checks = json.loads(sandboxed("doctor", "--json").stdout)["checks"]
    found = {check["check"]: check for check in checks}
    assert found["launch"]["status"] == "limited" and "approximate" in found["launch"]["detail"]
    assert found["pause"]["status"] == found["attach"]["status"] == "ok"
