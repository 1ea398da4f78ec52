"""The tests of Ruby on each release that is read, and with YJIT where a build has it."""

import pytest

from harness import rubies
from test_ruby import *  # noqa: F403

WITH_YJIT = [f"{series} --yjit" for series in ("3.1", "3.3", "3.4", "4.0")]


@pytest.fixture(scope="module", params=["3.1", "3.2", "3.3", "3.4", "4.0", *WITH_YJIT])
def interpreter(request):
    series, *flags = request.param.split()
    ruby = rubies.of_series(series) or pytest.skip("needs tools/install-matrix rubies")
    return [ruby, *flags]
