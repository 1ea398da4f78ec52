"""The tests of Node on each version that is read."""

import os
from pathlib import Path

import pytest

import test_node
from driving import each_engine
from test_node import *  # noqa: F403

MATRIX = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pitviper" / "nodes"


@pytest.fixture(scope="module", params=[18, 20, 22, 24, 25, 26])
def node(request):
    path = MATRIX / str(request.param) / "bin" / "node"
    return path.resolve() if path.exists() else pytest.skip("needs tools/install-matrix nodes")


@each_engine
@pytest.mark.parametrize("node", [24, 25, 26], indirect=True)
def test_maglevs_stacks_are_too(node, start, tmp_path):
    test_node.test_stacks_are_whole_and_true_to_the_source(node, start, "maglev", tmp_path)
