"""--memory on the buffers of NumPy and PyTorch. Run by `make test-apps`."""

import pytest

from driving import bpf_only
from growth import assert_leaks_are_found, record_leak


@bpf_only
@pytest.mark.parametrize("preloaded", ["", "libjemalloc.so.2"])
@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_growth_goes_to_the_arrays_that_are_kept(python, library, preloaded, tmp_path):
    path = tmp_path / "run.pitviper"
    # On a busy machine, a worker that spins makes each operation take a time slice.
    env = {"LD_PRELOAD": preloaded, "OMP_WAIT_POLICY": "passive"}
    assert_leaks_are_found(*record_leak(python.path, library, 1000, path, env=env))
