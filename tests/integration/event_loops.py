"""Stalls of the event loops that only `make test-apps` installs, or runs in every way."""

import pytest

from driving import each_engine
from episodes import assert_finds_stalls


@each_engine
@pytest.mark.parametrize("mode", ["cpu", "wall"])
@pytest.mark.parametrize("loop", ["trio", "gevent", "uvloop", "bare_uvloop"])
def test_stalls_are_those_that_the_program_logs(python, loop, mode, tmp_path):
    assert_finds_stalls(python, loop, tmp_path / "run.pitviper", mode)
