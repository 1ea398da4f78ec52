"""The project's own tools."""

import subprocess
import sys

from driving import run
from harness.process import PITVIPER, ROOT


def test_layer_check_refuses_an_include_from_above(tmp_path):
    (tmp_path / "target").mkdir()
    (tmp_path / "target/a.c").write_text('#include "base/map.h"\n#include "engine/engine.h"\n')
    result = run(ROOT / "tools/check_layers.py", tmp_path, program=sys.executable)
    assert result.returncode == 1
    assert result.stderr == f"{tmp_path}/target/a.c: target/ may not include engine/engine.h\n"


def test_install_honours_prefix_and_destdir(tmp_path):
    settings = [f"BUILD={PITVIPER.parent}", f"DESTDIR={tmp_path}", "PREFIX=/opt/tools"]
    subprocess.run(["make", "-C", ROOT, "install", *settings], check=True)
    assert run("--version", program=tmp_path / "opt/tools/bin/pitviper").stdout == run("-V").stdout


def test_usage_page_lists_every_option():
    page = (ROOT / "docs/usage.md").read_text()
    for command in ("record", "dump"):
        options = [word for word in run(command, "--help").stdout.split() if word[:2] == "--"]
        assert len(options) > 5
        assert [option for option in options if option.rstrip(",") not in page] == []
