"""`heap` agrees with gc and guppy3 on Django and pandas. `make test-apps` runs this."""

import pytest

from harness import interpreters
from heaps import (
    assert_agrees_with_gc,
    differences,
    idle_heap,
    start,
    types_of,
)

GUPPY = next(interpreters.CACHE.glob("peers/guppy/lib/python3*/site-packages"), None)


@pytest.mark.skipif(not GUPPY, reason="needs 'tools/install-matrix guppy'")
@pytest.mark.parametrize(
    ("workload", "own_type", "least_bytes"),
    [
        ("django", "django.contrib.auth.models.User", 20000 * 300),
        ("pandas", "numpy.ndarray", 500000 * (3 * 8 + 60)),
    ],
)
def test_counts_are_those_of_gc_and_guppy(python, workload, own_type, least_bytes):
    environment = {"PYTHONPATH": str(GUPPY), "OPENBLAS_NUM_THREADS": "1"}
    with start(python, "self_counting.py", workload, "guppy", env=environment) as target:
        counted = target.report()
        snapshot = idle_heap(target.pid)
    assert_agrees_with_gc(snapshot, counted)

    # guppy counts what it can reach, with the static objects but without its own.
    found, guppy = types_of(snapshot), counted["guppy"]
    classes = {name: sums for name, sums in guppy.items() if name.startswith(f"{workload}.")}
    counts = {name: sums[0] for name, sums in classes.items()}
    own = {name: found[name][0] for name in classes}
    print(f"{workload}: {snapshot['count']} objects; guppy has {sum(n for n, _ in guppy.values())}")
    assert len(classes) > 20
    assert own == counts, differences(own, counts)
    # NumPy's C code holds a few small arrays, which guppy cannot reach.
    assert 0 <= found[own_type][1] - guppy[own_type][1] < 1000
    assert snapshot["holders"][0]["path"].startswith("__main__.KEPT")
    assert snapshot["holders"][0]["bytes"] > least_bytes
